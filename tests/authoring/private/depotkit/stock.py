def fifo_cost(lots, quantity):
    """The cost of taking `quantity` units from `lots`, a list of (units, unit_price), oldest first.
    If stock runs out, only what there is gets costed."""
    total = 0
    for n, p in lots:
        t = min(n, quantity)
        total += t * p
        quantity -= t
    return total


def share_out(stock, demands):
    """Share whole units among `demands` (a list) in proportion, by largest remainder, with ties to
    the earlier. If there is enough, everyone gets their demand. Returns a list."""
    total = sum(demands)
    if total <= stock:
        return list(demands)
    out = [d * stock // total for d in demands]
    for i in sorted(range(len(out)), key=lambda i: -(demands[i] * stock % total))[
        : stock - sum(out)
    ]:
        out[i] += 1
    return out


def abc_classes(sales, a=80, b=95):
    """Class each item of `sales` (name to value) as "A", "B" or "C". Items are ranked by falling
    value, then name. One is "A" if those before it make up under `a` percent, "B" if under `b`."""
    total, run, out = sum(sales.values()), 0, {}
    for k in sorted(sales, key=lambda k: (-sales[k], k)):
        out[k] = "A" if run * 100 < a * total else "B" if run * 100 < b * total else "C"
        run += sales[k]
    return out


def expand_labels(text):
    """The labels in text such as "P008..P011, Q5": ranges are inclusive and keep the zero padding
    of
    their start. Returns a list in the order written. Empty text gives []."""
    import re

    out = []
    for part in filter(None, map(str.strip, text.split(","))):
        m = re.fullmatch(r"(\D*)(\d+)\.\.\D*(\d+)", part)
        out += [f"{m[1]}{n:0{len(m[2])}}" for n in range(int(m[2]), int(m[3]) + 1)] if m else [part]
    return out
