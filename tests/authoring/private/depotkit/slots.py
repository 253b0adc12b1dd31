import re


def parse_slot(code):
    """Split a slot code such as "AB-07-3" into (aisle, bay, level), here (28, 7, 3).

    Aisles are lettered A=1 to Z=26, AA=27 and so on. Case and surrounding spaces are ignored.
    """
    a, b, level = re.fullmatch(r"([A-Z]+)-(\d+)-(\d+)", code.strip().upper()).groups()
    n = 0
    for c in a:
        n = n * 26 + ord(c) - 64
    return n, int(b), int(level)


def format_slot(aisle, bay, level):
    """The code of a slot: aisle letters (1=A, 27=AA), the bay in at least two digits, the level.

    >>> format_slot(28, 7, 3)
    'AB-07-3'
    """
    s = ""
    while aisle:
        aisle, r = divmod(aisle - 1, 26)
        s = chr(65 + r) + s
    return f"{s}-{bay:02}-{level}"


def walk_distance(a, b, bays=20, aisle_gap=3):
    """Steps between two slot codes. A bay is one step, and levels do not matter.

    Aisles are `aisle_gap` steps apart, and can be changed only at bay 0 or at bay `bays + 1`.
    """
    (x, p, _), (y, q, _) = parse_slot(a), parse_slot(b)
    if x == y:
        return abs(p - q)
    return abs(x - y) * aisle_gap + min(p + q, 2 * (bays + 1) - p - q)


def pick_order(codes):
    """The slot codes in serpentine order: by aisle, with bays rising in odd aisles and falling in
    even ones, and then by rising level. Repeats are kept."""

    def key(c):
        a, b, level = parse_slot(c)
        return a, b if a % 2 else -b, level

    return sorted(codes, key=key)
