"""Words that say nothing of a page's subject. They are indexed all the same, for phrases."""

_ENGLISH = """
    a an the this that these those such
    i me my we our you your he him his she her it its they them their
    am is are was were be been being do does did have has had having
    can could shall should will would may might must
    what which who whom whose when where why how
    and or but if then than so as because while nor not no
    of in on at to for from by with about into onto upon
    there here also very any some s t
"""
_CHINESE = """
    的 地 得 之 了 着 吗 呢 吧 啊 呀 么
    是 在 和 与 及 或 而 被 把 也 都 就
    这 那 这个 那个 这些 那些 我 你 他 她 它
    什么 怎么 怎样 如何 为什么 哪 哪个 哪些 哪里 谁
"""
STOP_WORDS = frozenset((_ENGLISH + _CHINESE).split())
