"""Made-up prose, pages and PDFs, and reading them as a crawl would."""

from random import Random

from indexer.store.page import Raw
from searchbot.config.content import Extraction
from searchbot.content.parser import parse_page

URL = "https://example.com/docs/page.html"
CHINESE = (
    "搜索引擎先从网站上抓取网页，然后提取正文，去掉导航和广告。为了让用户很快找到需要的内容，系统把每个词出现的位置"
    "记录在倒排索引里。查询的时候，只要读取这些词的列表，就可以计算每个网页的得分，并且按照相关程度排列结果。"
)


def prose(seed, words=60):
    """A paragraph that is like no other seed's."""
    random = Random(seed)
    made = ("".join(random.choice("bdgklmnprst") + random.choice("aeiou") for _ in range(3)) for _ in range(words))
    return " ".join(made).capitalize() + "."


def reading(body, content_type="text/html", url=URL, headers=(), **settings):
    data = body.encode() if isinstance(body, str) else body
    return parse_page(url, Raw(data, (("Content-Type", content_type), *headers), 0), Extraction(**settings))


def read(body, content_type="text/html", **options):
    return reading(body, content_type, **options).page


def pdf(text, info="", encrypted=False):
    """One page with one line of ASCII."""
    stream = f"BT /F1 12 Tf 20 700 Td ({text}) Tj ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources <</Font <</F1 5 0 R>> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< {info} >>",
        f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>",
    ]
    out, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(out):010} 00000 n \n"
        out += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = "/Size 8 /Root 1 0 R /Info 6 0 R" + " /Encrypt 7 0 R /ID [<01> <01>]" * encrypted
    return f"{out}xref\n0 8\n{table}trailer\n<< {trailer} >>\nstartxref\n{len(out)}\n%%EOF\n".encode()
