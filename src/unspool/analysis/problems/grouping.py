"""Which of the messages from one place have one cause, told from what varies among them.

The messages are lined up by the words that all of them have. Where the gaps between those hold
data, they are one problem. Where a gap holds a few words that come again and again, those are
reasons, and the messages are parted by them.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from os.path import commonprefix

from unspool.analysis.problems.messages import HOLE, LETTER, NAMES_A_CODE, STATUSES, UNSPACED

Words = tuple[str, ...]
# Each has the space before it, so that joining them gives the text again.
_WORD = re.compile(rf" ?(?:{LETTER}+(?:-{LETTER}+)*|[^ ])")
_CODE_FOLLOWS = re.compile(rf"{NAMES_A_CODE}$")
_QUOTE_OPENS = re.compile(r"""(?<!\w)["'`]$""")
_FIELD_OPENS = re.compile(r"""[{,] ?["'][\w-]+["']: ?["']$""")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_CONSTANT = re.compile(r"(?:[A-Z][a-z]+){2,}|[A-Z_]{4,}")
_PARTICLES = {"de", "da", "del", "van", "von", "der", "al", "bin", "of", "la"}
_SHORT_GAP = 4
# So many different values make a gap data: the more they are like reasons, the more it takes.
_NAMES, _RARE, _SEVERAL, _MANY = 3, 4, 6, 16
_MOST_GAPS_TRIED = 4


@dataclass
class Group:
    """`pieces` are the words that its `members` share, with a hole for each gap."""

    pieces: Words
    members: list[Words]

    @property
    def pattern(self) -> str:
        text = re.sub(f"""(["'`]){HOLE}\\1""", HOLE, "".join(self.pieces))
        return re.sub(f"{HOLE}(?: ?{HOLE})+", HOLE, text)


def grouped(counts: dict[str, int]) -> list[Group]:
    """`counts` has the number of runs with each message."""
    seen = {tuple(_WORD.findall(text)): count for text, count in counts.items()}
    groups, waiting = [], [sorted(seen)]
    while waiting:
        members = waiting.pop()
        pieces, parts = _look_at(members, seen)
        if len(parts) > 1:
            waiting += parts
        else:
            groups.append(Group(pieces, members))
    return _with_strays(groups, seen)


def _look_at(members: list[Words], seen: dict[Words, int]) -> tuple[Words, list[list[Words]]]:
    """Their pattern if they have one cause, and else the parts to look at next."""
    if len(members) == 1:
        return members[0], [members]
    shared, gaps = _lined_up(members)
    pieces: list[str] = []
    reasons = []
    for at, values in enumerate(gaps):
        if len(set(values)) == 1:
            pieces += values[0]
        elif values:
            runs = Counter[Words]()
            for value, member in zip(values, members, strict=True):
                runs[value] += seen[member]
            reasons += [] if _is_data(runs, shared, at) else [values]
            pieces.append(" " * max(values)[0].startswith(" ") + HOLE)
        pieces += shared[at : at + 1]
    if not reasons:
        return tuple(pieces), [members]
    # The gap that gives the fewest parts is the surest. The others are judged again in each.
    return (), min((_parted(members, values) for values in reasons), key=len)


def _lined_up(members: list[Words]) -> tuple[Words, list[list[Words]]]:
    """The words that all have in one order, and what each has before, between and after those."""
    start = tuple(commonprefix(members))
    end = tuple(commonprefix([member[len(start) :][::-1] for member in members]))[::-1]
    middles = [member[len(start) : len(member) - len(end)] for member in members]
    common = Counter(middles[0])
    for middle in middles:
        common = Counter({word: n for word, n in common.items() if middle.count(word) == n})
    orders = {tuple(word for word in middle if word in common) for middle in middles}
    inner = orders.pop() if len(orders) == 1 else ()
    columns = zip(*(_between(middle, inner) for middle in middles), strict=True)
    gaps = [*[[]] * len(start), *map(list, columns), *[[]] * len(end)]
    return (*start, *inner, *end), gaps


def _between(words: Words, shared: Words) -> Iterator[Words]:
    at = 0
    for word in shared:
        yield words[at : (at := words.index(word, at))]
        at += 1
    yield words[at:]


def _is_data(runs: Counter[Words], shared: Words, at: int) -> bool:
    """`runs` counts the values of the gap before `shared[at]`."""
    texts = ["".join(value).strip() for value in runs]
    before, size = "".join(shared[:at]), sum(map(_is_word, shared))
    is_rare = 2 * sum(count == 1 for count in runs.values()) > len(runs)
    if all(text in STATUSES or text == HOLE for text in texts):
        return HOLE in texts or (is_rare and len(runs) >= _SEVERAL)
    after = "".join(shared[at : at + 1])
    if _QUOTE_OPENS.search(before) and after == before[-1] and not _FIELD_OPENS.search(before):
        return len(runs) >= _NAMES or is_rare or HOLE in texts
    if not size or _has_wording(list(runs)):
        return False
    # What follows a colon at the end is mostly the reason, and so is a code or an error's name.
    is_at_end = at == len(shared) and before.endswith((":", "\N{FULLWIDTH COLON}", "-"))
    is_code = _CODE_FOLLOWS.search(before + " ") or all(map(_CONSTANT.fullmatch, texts))
    may_be_reason = is_at_end or is_code or size < 2
    if any(sum(map(_is_word, value)) > _SHORT_GAP for value in runs):
        return is_rare and len(runs) >= _SEVERAL and not may_be_reason
    if may_be_reason:
        return len(runs) >= (_MANY // 2 if is_rare else _MANY)
    if before.endswith("/") or all(map(_is_name, texts)):
        return len(runs) >= _NAMES
    is_phrase = any(" " in text and not _is_name(text) for text in texts)
    if is_phrase:
        return len(runs) >= (_SEVERAL if is_rare else _MANY)
    return len(runs) >= (_RARE if is_rare else _SEVERAL)


def _is_word(word: str) -> bool:
    return word[-1].isalnum()


def _is_name(text: str) -> bool:
    """Of a person, a place or a file. `ReadTimeout` and `NOT_FOUND` are none."""
    words = re.split(r"[ ,.'’-]+", text.rstrip("."))
    is_proper = all(word.istitle() or word in _PARTICLES for word in words) and text[:1].isupper()
    return is_proper or text == HOLE or bool(re.fullmatch(r"\S*\w[./]\w\S*", text))


def _has_wording(values: list[Words]) -> bool:
    """Whether words come again in one place, so that these are several messages with gaps each."""
    places: dict[str, Counter[int]] = defaultdict(Counter)
    total = 0
    for value in values:
        words = [word.strip() for word in value if _is_word(word)]
        total += len(words)
        for at, word in enumerate(words):
            places[word].update((at, at - len(words)))
    repeated = 0
    for word, counts in places.items():
        # The characters of Chinese names come again more often than words do.
        often = max(_NAMES, len(values) // (4 if _UNSPACED.match(word) else 30))
        count = counts.total() // 2
        keeps_its_place = max(counts.values()) >= max(often, 0.8 * count)
        repeated += count * (keeps_its_place and not _is_name(word))
    return repeated > 0.35 * total


def _parted(members: list[Words], values: list[Words]) -> list[list[Words]]:
    """By the commonest word in each one's gap, or failing that by the whole gap."""
    holders = Counter(word for value in set(values) for word in set(value))
    telling = {word: n for word, n in holders.items() if _is_word(word)}
    parts: dict[object, list[Words]] = defaultdict(list)
    for member, value in zip(members, values, strict=True):
        word = max(value, key=lambda word: (telling.get(word, 0), word), default="")
        parts[word, value.count(word)].append(member)
    if len(parts) == 1:
        parts.clear()
        for member, value in zip(members, values, strict=True):
            parts[value].append(member)
    return list(parts.values())


def _with_strays(groups: list[Group], seen: dict[Words, int]) -> list[Group]:
    """A group joins a wider one that it fits, as when an id happens to look like a word."""
    by_pieces = {group.pieces: group for group in groups}
    before_holes = {each[:at] for each in by_pieces for at, w in enumerate(each) if HOLE in w}
    kept: dict[str, Group] = {}
    for group in sorted(groups, key=lambda group: "".join(group.pieces).count(HOLE)):
        is_rare = sum(map(seen.__getitem__, group.members)) <= 2
        starts = (at for at in range(len(group.pieces)) if group.pieces[:at] in before_holes)
        wider = (
            other
            for pieces, value in _with_a_hole(group.pieces, starts)
            if (other := by_pieces.get(pieces))
            and (value in STATUSES or (is_rare and (len(other.members) > 1 or " " not in value)))
        )
        if other := next(wider, None) or kept.get(group.pattern):
            other.members += group.members
            by_pieces[group.pieces] = other
        else:
            kept[group.pattern] = group
    return list(kept.values())


def _with_a_hole(pieces: Words, starts: Iterable[int]) -> Iterator[tuple[Words, str]]:
    """Each way to take a few words out of a pattern at these places, and those words."""
    for start in starts:
        space = " " * pieces[start].startswith(" ")
        if _CODE_FOLLOWS.search("".join(pieces[max(0, start - 4) : start]) + space):
            continue
        for end in range(start + 1, min(len(pieces), start + _SHORT_GAP) + 1):
            if HOLE in (value := "".join(pieces[start:end]).strip()):
                break
            yield (*pieces[:start], space + HOLE, *pieces[end:]), value


def other_patterns(group: Group) -> Iterator[str]:
    """Those under which a member may have been listed, when there were other runs than now."""
    for member in group.members:
        shared, gaps = _lined_up([member, group.pieces])
        holes = [at for at, values in enumerate(gaps) if any(values)][:_MOST_GAPS_TRIED]
        for filled in (c for n in range(len(holes) + 1) for c in combinations(holes, n)):
            pieces: Words = ()
            for at, values in enumerate(gaps):
                pieces += (values[at not in filled] if values else ()) + shared[at : at + 1]
            for each in (pieces, *(wider for wider, _ in _with_a_hole(pieces, range(len(pieces))))):
                yield Group(each, []).pattern
