"""Sets aside what programs wrote into a message: code, logs, and trackers' and chats' markup."""

import re
from collections.abc import Iterator, Sequence

from langlane.text.links import LINK, host_of
from langlane.text.parts import Part, Role

_FENCE = re.compile(r"```|~~~(?!~)|\{(?:code|noformat)(?::[^{}]{0,80}+)?\}")
_CODE_LINE = re.compile(
    r"""\s*+(?:
        at\ [\w$./<>`\[\]-]++\ ?\(                      # a frame of Java, .NET or JavaScript
        | at\ \S++:\d++$ | \.\.\.\ \d++\ more$ | \#\d++\ ++(?:0x|/)
        | Traceback\ \( | File\ ".{1,300}",\ line\ \d   # Python
        | (?:Caused\ by:\ |Exception\ in\ thread\ \S++\ |Uncaught\ )?
          [\w.$]{1,200}(?:Exception|Error)(?::|$)
        | [\[\d][\d\ :.,/TZ+\]-]{7,40}+\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b
        | "[\w.-]{1,60}+":\ ?["\d\[{tfn-]               # JSON
        | Mozilla/\d
    )""",
    re.VERBOSE,
)
_NAMED = re.compile(
    r"<a?:(?P<emoji>\w{1,64}+):\d++>"
    r"|(?<![\w:/]):(?P<code>[a-z][a-z0-9_+-]{1,40}+):(?![\w/])"
    r"|(?<![\w@./<])@(?P<handle>[A-Za-z_](?:[\w.@-]{0,80}\w)?)"
)
_SILENT = re.compile(
    r"<(?:@[!&]?|#)[A-Z0-9]++(?:\|[^<>]{0,80}+)?>|<!(?:here|channel|everyone|subteam)[^<>]{0,80}+>"
    r"|<t:\d++(?::\w)?>"
    r"|\{(?:color|panel|quote|anchor)(?::[^{}]{0,200}+)?\}|\{\{|\}\}|^h[1-6]\. |^#{1,6} "
    r"|\[cid:[^\[\]]{0,200}+\]|<?(?:cid:|data:image/)[!-;=?-~]++>?"
)
# Pictures, attachments and Jira's mentions.
_ATTACHED = re.compile(
    r"(?<!\w)!(?=\S)(?P<picture>[^!|]{1,200})\.(?i:png|jpe?g|gif|webp|mp4|mov|pdf)(?:\|[^!]{0,400}+)?!"
    r"|\[(?:[~^]|image:)(?P<name>[^\[\]]{1,200}+)\]|!\[(?P<title>[^\[\]]{0,200}+)\]\([^()]{0,2000}+\)"
)
# Markdown, Jira and Slack each write a link with a title in their own way.
_TITLED_LINK = re.compile(
    r"\[(?P<title>[^\[\]|]{1,200}+)(?:\]\(|\|)(?P<url>https?://[^\s()\[\]|]++)(?:\|[\w-]++)?[)\]]"
    r"|<(?P<slack_url>https?://[^\s<>|]++)\|(?P<slack_title>[^<>]{1,200}+)>"
)
_WORD = re.compile(r"[^\W\d_]{3,}+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NOT_WORDS = frozenset({"http", "https", "www", "com", "org", "net", "mailto", "html", "php"})
_LONGEST_TOKEN = 200


def split_off_code(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """The other lines, with a blank one for each of code, and the code."""
    prose, code = [], []
    is_in_trace = False
    for line, is_fenced in _with_fences(lines):
        # Python shows the source under each frame.
        is_in_trace = bool(_CODE_LINE.match(line)) or (is_in_trace and line[:1].isspace())
        if is_fenced or is_in_trace:
            code.append(line)
            prose.append("")
        else:
            prose.append(line)
    return prose, code


def _with_fences(lines: Sequence[str]) -> Iterator[tuple[str, bool]]:
    pieces = _FENCE.split("\n".join(lines))
    for at, piece in enumerate(pieces):
        # A fence that is never closed holds nothing.
        is_fenced = at % 2 == 1 and at + 1 < len(pieces)
        yield from ((line, is_fenced) for line in piece.split("\n"))


def split_off_markup(lines: Sequence[str]) -> tuple[list[str], list[Part]]:
    """Colours and the numbers of users say nothing in any task. A picture's name may."""
    tokens = []

    def take(found: re.Match[str]) -> str:
        name = found["picture"] or found["name"] or found["title"] or ""
        tokens.append(Part(_words_of(name), Role.TOKENS))
        return " "

    plain = (_ATTACHED.sub(take, _SILENT.sub(" ", line)) for line in lines)
    return [_TITLED_LINK.sub(_title_and_url, line) for line in plain], tokens


def _title_and_url(link: re.Match[str]) -> str:
    return f"{link['title'] or link['slack_title']} {link['url'] or link['slack_url']}"


def with_tokens_apart(part: Part, *, strip_links: bool) -> list[Part]:
    """A link leaves its host in the line, since that it is there may be the offence."""
    tokens = []

    def take_link(link: re.Match[str]) -> str:
        tokens.append(link[0])
        return host_of(link[0])

    def take_name(found: re.Match[str]) -> str:
        tokens.append(found["emoji"] or found["code"] or found["handle"])
        return " "

    text = _NAMED.sub(take_name, LINK.sub(take_link, part.text) if strip_links else part.text)
    spelled = (Part(_words_of(token), Role.TOKENS, part.depth) for token in tokens)
    return [part._replace(text=text), *spelled]


def _words_of(token: str) -> str:
    words = _WORD.findall(_HUMP.sub(" ", token[:_LONGEST_TOKEN]).lower())
    return " ".join(word for word in words if word not in _NOT_WORDS)
