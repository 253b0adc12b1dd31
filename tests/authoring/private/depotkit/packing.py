import math


def first_fit(weights, capacity, decreasing=False):
    """Put each weight in the first box with room, opening boxes as needed. Returns the boxes as
    lists of weights. With `decreasing`, the heaviest go first.
    An overweight item gets its own box."""
    boxes = []
    for w in sorted(weights, reverse=True) if decreasing else weights:
        for b in boxes:
            if sum(b) + w <= capacity:
                b.append(w)
                break
        else:
            boxes.append([w])
    return boxes


def split_quantity(units, packs):
    """Break `units` into packs, largest first. `packs` maps a name to its size in units.

    Returns a dict of the non-zero counts, with any remainder under "loose".
    """
    out = {}
    for name, size in sorted(packs.items(), key=lambda x: -x[1]):
        n, units = divmod(units, size)
        if n:
            out[name] = n
    if units:
        out["loose"] = units
    return out


def billable_weight(kg, dims, divisor=5000, step=0.5):
    """The greater of `kg` and the volume of `dims` (cm, each rounded up to a whole number) over
    `divisor`, rounded up to a multiple of `step`."""
    return math.ceil(max(kg, math.prod(map(math.ceil, dims)) / divisor) / step) * step


def fits_inside(item, box, padding=0, upright=False):
    """Whether an item of (length, width, height) fits in a box, turned by right angles, with
    `padding` on every side. With `upright`, its height must stay vertical."""
    i = [x + 2 * padding for x in item]
    if upright:
        return i[2] <= box[2] and all(
            a <= b for a, b in zip(sorted(i[:2]), sorted(box[:2]), strict=False)
        )
    return all(a <= b for a, b in zip(sorted(i), sorted(box), strict=False))
