"""Convective indices from an archive of radiosonde ascents: read the text reports and lift a surface parcel in each."""

import statistics
import textwrap

import numpy as np

RD, CP, LATENT, EPSILON, KELVIN = 287.04, 1005.7, 2.501e6, 0.622, 273.15


def read_ascents(text):
    header, levels = None, []
    for line in text.splitlines():
        match line.split():
            case ["STATION", name, date]:
                header, levels = (name, int(date.split("-")[1])), []
            case ["END"]:
                yield header, np.array(levels)
            case [p, t, td]:
                try:
                    levels.append((float(p), float(t) + KELVIN, float(td) + KELVIN))
                except ValueError:  # missing values are written as slashes
                    continue


def mixing_ratio(p, t):
    e = 6.112 * np.exp(17.67 * (t - KELVIN) / (t - 29.65))
    return EPSILON * e / (p - e)


def virtual(t, w):
    return t * (1 + w / EPSILON) / (1 + w)


def moist_lapse(p, t):
    w = mixing_ratio(p, t)
    return (RD * t + LATENT * w) / (CP + LATENT**2 * w * EPSILON / (RD * t**2)) / p


def lift_parcel(levels, dp):
    pressure, temperature, dewpoint = levels[::-1].T
    p0, t0, td0 = levels[0]
    t_lcl = 56 + 1 / (1 / (td0 - 56) + np.log(t0 / td0) / 800)
    p_lcl = p0 * (t_lcl / t0) ** (CP / RD)
    grid = np.arange(p0, pressure[0], -dp)
    environment = np.interp(grid, pressure, virtual(temperature, mixing_ratio(pressure, dewpoint)))
    t, w = t0, mixing_ratio(p0, td0)
    cape = cin = 0.0
    free_convection = None
    for p, ambient in zip(grid[1:], environment[1:]):
        if p > p_lcl:
            t = t0 * (p / p0) ** (RD / CP)
        else:
            t -= dp * moist_lapse(p + dp / 2, t - dp / 2 * moist_lapse(p + dp, t))
            w = mixing_ratio(p, t)
        work = RD * (virtual(t, w) - ambient) * dp / p
        if work > 0 and p <= p_lcl:
            cape += work
            free_convection = free_convection or p
        elif work < 0 and free_convection is None:
            cin += work
    return {"cape": cape, "cin": cin if free_convection else None, "lcl": p_lcl}


def category(cape):
    for limit, name in (100, "stable"), (1000, "weak"), (2500, "moderate"):
        if cape < limit:
            return name
    return "strong"


def kernel(archive, dp):
    by_station, seasons = {}, np.zeros((2, 12))
    for (station, month), levels in read_ascents(archive):
        indices = lift_parcel(levels, dp)
        by_station.setdefault(station, []).append(indices)
        seasons[:, month - 1] += indices["cape"], 1
    report = []
    for station, ascents in sorted(by_station.items()):
        inhibition = [a["cin"] for a in ascents if a["cin"] is not None]
        usual = statistics.mode(category(a["cape"]) for a in ascents)
        report.append(
            f"{station.title():10s} n={len(ascents):<4d} mostly {usual}, "
            f"median CIN {statistics.median(inhibition) if inhibition else 0:.0f} J/kg, "
            f"mean LCL {statistics.fmean(a['lcl'] for a in ascents):.0f} hPa"
        )
    return "\n".join(report), seasons[0] / np.maximum(seasons[1], 1)


def inputs(size):
    rng = np.random.default_rng(1980)
    reports = []
    for k in range(3 if size == "small" else 600):
        month = k // 3 % 12 + 1
        surface = 296 - 7 * np.cos(2 * np.pi * (month - 1) / 12) + rng.normal(0, 2)
        rows = []
        for i, p in enumerate(np.linspace(rng.uniform(985, 1015), 100, 40)):
            t = max(surface * (p / 1000) ** 0.19, 212) - KELVIN + rng.normal(0, 0.5)
            td = "/////" if i and rng.random() < 0.03 else f"{t - rng.uniform(2, 8) - i / 3:.1f}"
            rows.append(f"{p:7.1f} {t:6.1f} {td:>6}")
        body = textwrap.indent("\n".join(rows), "  ")
        reports.append(f"STATION {('PLAINS', 'COAST', 'VALLEY')[k % 3]} 2021-{month:02d}-15\n{body}\nEND")
    return "\n".join(reports), 5.0
