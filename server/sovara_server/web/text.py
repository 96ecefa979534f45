"""Users' text as HTML. It never becomes markup of its own, and nothing in it stays unseen."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import regex
from markupsafe import Markup, escape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# The joiner and the selector inside an emoji are part of what is drawn.
_UNSEEN = regex.compile(
    r"(?!(?<=\p{Extended_Pictographic})\uFE0F|[\t\n]"
    r"|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\uFE0F?)\u200D\p{Extended_Pictographic})"
    r"[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Zl}\p{Zp}\uFFF9-\uFFFB]"
)
_LANGUAGE = regex.compile(r"[A-Za-z0-9+#-]{0,20}")
_SCHEMES = ("http://", "https://", "mailto:")


def visible(text: str) -> Markup:
    """Escaped, with each invisible or direction-changing character named."""
    return Markup(_name_unseen(str(escape(text))))


def markdown(text: str) -> Markup:
    return Markup(_parser().render(text))


def _name_unseen(html: str) -> str:
    return _UNSEEN.sub(lambda found: f'<span class="unseen">U+{ord(found[0]):04X}</span>', html)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return url.lower().startswith(_SCHEMES)

    parser = Parser("js-default", {"breaks": True, "maxNesting": 20})
    # A reference's own line, such as "[note]: …", would not be shown at all.
    parser.disable(["image", "reference"])
    parser.add_render_rule("code_inline", _inline_code)
    for rule in ("code_block", "fence"):
        parser.add_render_rule(rule, _code_block)
    parser.add_render_rule("text", lambda _, tokens, at, *__: str(visible(tokens[at].content)))
    for rule in ("th_open", "td_open"):
        parser.add_render_rule(rule, _plain_tag)
    return parser


def _inline_code(renderer: Any, tokens: Sequence["Token"], at: int, *_: object) -> str:
    return f"<code>{visible(tokens[at].content)}</code>"


def _code_block(renderer: Any, tokens: Sequence["Token"], at: int, *_: object) -> str:
    """Whatever follows the opening fence is shown too, unless it only names a language."""
    info, code = tokens[at].info.strip(), tokens[at].content
    if not _LANGUAGE.fullmatch(info):
        code = f"{info}\n{code}"
    return f"<pre><code>{visible(code)}</code></pre>\n"


def _plain_tag(renderer: Any, tokens: Sequence["Token"], at: int, *_: object) -> str:
    """A cell's alignment would be an inline style."""
    return f"<{tokens[at].tag}>"
