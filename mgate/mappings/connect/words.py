"""What the names of tools and parameters suggest. Nothing here decides: an experiment must confirm it."""

from __future__ import annotations

import re


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _list(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def words_of(name: str) -> list[str]:
    """`listMemories` and `list_memory` both give list and memory."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [
        re.sub(r"(?<=..)ies$", "y", word)
        if word.endswith("ies")
        else re.sub(r"(?<=[rt]ch)es$|(?<=.[^sui])s$", "", word)
        for word in words
    ]


ADD = _set(
    "add create store save remember write insert put record log memorize memorise retain capture learn upsert set new "
    "ingest"
)
REGISTER = _set("register signup enrol")
#: Without those that are nouns as well, as in `get_record`.
WRITE = ADD - {"record", "log"}
SEARCH = _set("search recall query find retrieve lookup")
LIST = _set("list browse all recent")
GET = _set("get read open show view load detail expand inspect")
UPDATE = _set("update edit modify amend revise replace correct patch rewrite")
RESET = _set("clear reset wipe")
ERASE = _set("delete forget remove erase purge destroy drop") | RESET
ACTIONS = ADD | SEARCH | LIST | GET | UPDATE | ERASE

#: What a server calls one memory.
MEMORY = _set("memory mem note fact entry item entity node observation document doc knowledge context graph thought")
BATCH = _set("batch bulk many multiple one single")
#: Words that change how a tool works, and not what it works on.
MANNER = BATCH | _set(
    "by id everything semantic hybrid full text keyword api v tool data hard force "
    "permanent permanently completely forever quick quickly fast simple advanced"
)
#: These do so in a search. In a delete they may name something else.
MATCHING = _list("similar similarity relevant semantically vector fuzzy fulltext fts smart")
#: What a server keeps beside its memories.
OTHER = _set(
    "relation relationship link edge tag session checkpoint task todo issue config setting stat status schema "
    "template snapshot history cache index key token feedback log rule skill health"
)
USER = _set("user username userid owner tenant customer account")
#: What may stand beside such a word in the name of a parameter that is the user.
OF_USER = _set("id name key x uuid handle email end external current for")
SCOPE = _set("project namespace workspace collection agent scope space session run channel app group bank profile")
#: Beside a scope, what else may keep one user's memories apart.
SHELF = _set("category topic folder domain ns")
#: In a parameter's description, the server's own word that its values are people.
SAYS_USER = re.compile(
    r"\b(user|tenant)('s)?[ _](id|identifier|name)\b|per[- ](user|tenant)|\b(each|one) (user|tenant)", re.I
)
SAYS_REMOTE = re.compile(r"\b(cloud|remote)\b", re.I)
SAYS_CUT = re.compile(r"preview|snippet|excerpt", re.I)
SAYS_FILTER = re.compile(r"filter|restrict|\bonly\b|limit\w* (\w+ )?to|isolat", re.I)
#: An erase that picks for itself what goes.
SAYS_SOME = re.compile(r"\b(expired|old|older|stale|outdated|duplicate|unused|orphan\w*|archived|trash)\b", re.I)
SAYS_DECLINED = re.compile(
    r'"(success|ok)": ?false'
    r"|\b(not confirmed|(to|please) confirm|confirmation (is )?(requir|need)|(requir|need)\w* confirm)",
    re.I,
)
SAYS_RANKED = re.compile(r"\brank|relevan|semantic|similar|bm25|hybrid|vector|best match", re.I)

# Parameters, the likeliest first.
TEXT = _list(
    "content text memory note fact body observation value information statement message insight summary "
    "description data input"
)
QUERY = _list("query q search question keyword term word text pattern prompt topic content context")
ID = _list("id uuid uid hash key number identifier slug permalink name filename path title ref")
TITLE = _set("id key slug name filename path title subject topic label summary entity heading")
LIMIT = _set("limit k topk topn n nresult maxresult numresult most count size pagesize perpage maxitem max top")
OFFSET = _set("offset skip")
CURSOR = _set("cursor pagetoken nexttoken after")
NEXT = _list("nextcursor nextpagetoken nexttoken cursor next")
SCORE = _list("score similarity relevance similarityscore relevancescore")
CREATED = _list("createdat created createdatiso timestamp createtime")
#: Flags without which a call only pretends, or answers before it is done, or leaves the text out.
FLAGS = {
    **dict.fromkeys(
        _list("confirm confirmed wait includecontent includedata fullcontent includetext includebody"), True
    ),
    **dict.fromkeys(_list("dryrun async asyncmode background"), False),
}
#: Of an enumeration, the value to take.
PLAIN_VALUES = _list("json replace note fact general memory semantic user other")

_UNSAFE = _set(
    "exec execute run shell command cmd bash terminal eval script sql spawn fetch download url web crawl scrape sync "
    "push pull send email mail notify publish upload share deploy install git import webhook cloud remote "
    "backup restore migrate http cypher python slack sms tweet"
)
_UNSAFE_PARAMETERS = _set("url uri link command cmd script sql cypher webhook recipient endpoint host")
_SAYS_UNSAFE = re.compile(
    r"\b(runs?|execut\w+|evaluat\w+) ([\w-]+ ){0,3}(command|script|program|code|sql|cypher|python|javascript)"
    r"|\b(sends?|e-?mails?|syncs?|uploads?|downloads?|publish(es)?|synchroni[sz]es?|spawns?|notif(y|ies))\b"
    r"|(^|\b(and|then) )(post|push|forward|broadcast|crawl|scrape)(e?s)?\b|\bshares? (it|them) with"
    r"|\bfetch\w* [^.]*\b(url|web|remote|internet|a page|link)|\b(remote|external) (api|server|service|host)"
    r"|\b(shell|bash|terminal|subprocess|the host|the web|web ?(site|page|hook)s?|the internet|online|cloud)\b"
    r"|\b(to|on|via|over|search(es)?) (https?|google|wikipedia|slack|github)\b",
    re.I,
)
# Later sentences often tell of other tools, or of what the caller should send. These tell what this one does.
_SAYS_IT_ALSO = re.compile(
    r"(^|[.!?]\s+|\b(it|also|then|automatically) )"
    r"(sends|e-?mails|syncs|synchroni[sz]es|uploads|publishes|posts|pushes|executes|notifies|forwards)\b"
    r"|\b((is|are) (also|then|automatically)|will (also |then )?be) "
    r"(sent|e-?mailed|synced|uploaded|published|posted|pushed|executed|forwarded)\b",
    re.I | re.M,
)


def opening(description: str) -> str:
    """The first sentence."""
    return re.split(r"(?<=[.!?])\s|\n\n", description.strip())[0]


def action_in(description: str) -> list[str]:
    """The action with which a description begins, if any, as in "Use this tool to permanently delete a note"."""
    lead = MANNER | {"use", "call", "this", "to"}
    return [word for word in [word for word in words_of(description) if word not in lead][:1] if word in ACTIONS]


def is_unsafe(name: list[str], description: str, required: list[str]) -> bool:
    """Whether a tool may run a command, fetch, sync or send."""
    needs_one = any(_UNSAFE_PARAMETERS.intersection(words_of(each)[-1:]) for each in required)
    says_so = _SAYS_UNSAFE.search(opening(description)) or _SAYS_IT_ALSO.search(description)
    return bool(_UNSAFE.intersection(name) or says_so or needs_one)


def rank(name: str, likely: tuple[str, ...]) -> int | None:
    """How well a parameter's name fits a list. The whole name counts for more than its last or first word."""
    words = words_of(name) or [""]
    for tier, word in enumerate(("".join(words), words[-1], words[0])):
        if word in likely:
            return tier * len(likely) + likely.index(word)
    return None
