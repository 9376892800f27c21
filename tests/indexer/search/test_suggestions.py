import pytest

from indexer.store.page import Page


@pytest.fixture
def searcher(searcher_of):
    return searcher_of(
        Page("a", text="Installing packages with the package manager in 2031", category="guide"),
        Page("b", text="The kernel receives a packet. Kernel modules and kernel memory"),
        Page("c", text="软件包管理工具可以安装软件。配置防火墙。"),
        Page("d", text="软件包的依赖关系，以及软件源。A kennel for modern dogs, max_idle_time"),
    )


def test_did_you_mean(searcher):
    expected = {
        "pakage manger": "package manager",
        "recieves": "receives",
        "kernl": "kernel",
        "jernel": "kernel",
        'instelling "kernel modlues"': 'installing "kernel modules"',
        "防火强": "防火墙",
        "按装软件": "安装软件",
        "软件包官理": "软件包管理",
        "ruanjianbao": "软件包",
        "fang huo qiang": "防火墙",
        "kernel peizhi": "kernel 配置",
        "kernel": None,
        "软件包管理": None,
        "2032": None,
        "zzzzqq": None,
        "kernl category:guide": None,  # it would have no hits
    }
    assert {query: searcher.search(query).suggestion for query in expected} == expected


def test_a_suggestion_is_never_applied(searcher):
    assert searcher.search("kernl").total == 0


def test_completion(searcher):
    assert searcher.complete("Ke") == ["Kennel", "Kernel"]
    assert searcher.complete("instal") == ["installing"]
    assert searcher.complete("kernel mod") == ["kernel modules", "kernel modern"]
    assert searcher.complete("max_i") == ["max_idle_time"]
    assert searcher.complete("软") == ["软件", "软件包"]
    assert searcher.complete("配置防") == ["配置防火墙"]
    assert searcher.complete("") == searcher.complete("kernel ") == searcher.complete("sta") == []
    assert searcher.complete("kernel site:ke") == searcher.complete("category:ke") == []
    assert searcher.complete("lang:en title:kern") == ["lang:en title:kernel"]
