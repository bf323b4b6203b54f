"""Pieces of HTML. Text is escaped unless it is already `Html`, so a label cannot be forgotten."""

from collections.abc import Iterable, Mapping

from veilmine.results.exports.drawing import escape


class Html(str):
    """Markup that is safe as it stands."""


def tag(name: str, /, *content: str, **attributes: object) -> Html:
    """`tag("p.note", text)` is a paragraph of the class `note`; `aria_label` is `aria-label`."""
    name, *classes = name.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    listed = "".join(
        f' {key.replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    closing = "" if name in ("input", "meta", "link") else f"</{name}>"
    return Html(f"<{name}{listed}>{joined(content)}{closing}")


def joined(content: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in content))


def table(rows: list[list[str]], texts: int, **attributes: object) -> Html:
    """The first row holds the headings. After `texts` columns come numbers."""

    def row(cells: list[str], name: str) -> Html:
        kinds = [name if place < texts else f"{name}.number" for place in range(len(cells))]
        return tag("tr", *map(tag, kinds, cells))

    body = tag("tbody", *(row(cells, "td") for cells in rows[1:]))
    return tag("table", tag("thead", row(rows[0], "th")), body, **attributes)


def facts(entries: Mapping[str, str]) -> Html:
    return tag("dl", *(tag("div", tag("dt", name), tag("dd", entries[name])) for name in entries))


def bars(parts: Mapping[str, tuple[float, str]]) -> Html:
    """A bar for each name, from its size and the words beside it."""
    most = max((size for size, _ in parts.values()), default=0) or 1
    cells = (
        joined(
            [
                tag("span", name),
                tag("span", tag("i", style=f"width:{size / most:.1%}")),
                tag("span.number", shown),
            ]
        )
        for name, (size, shown) in parts.items()
    )
    return tag("div.bars", *cells)


def card(title: str, *content: str) -> Html:
    return tag("section", tag("h2", title), *content)
