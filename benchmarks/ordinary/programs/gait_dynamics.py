"""Ankle and knee moments in walking by planar inverse dynamics, from filtered markers and a force plate."""

import math

import numpy as np

# Share of body mass, centre of mass from the proximal end, radius of gyration.
SEGMENTS = [("ankle", "toe", 0.0145, 0.5, 0.475), ("knee", "ankle", 0.0465, 0.433, 0.302)]


def butterworth(signal, cutoff, rate):
    w = math.tan(math.pi * cutoff / rate) / 0.802
    norm = 1 + math.sqrt(2) * w + w * w
    b, a1, a2 = w * w / norm, 2 * (w * w - 1) / norm, (1 - math.sqrt(2) * w + w * w) / norm
    for _ in range(2):
        out = signal.copy()
        for i in range(2, len(signal)):
            out[i] = b * (signal[i] + 2 * signal[i - 1] + signal[i - 2]) - a1 * out[i - 1] - a2 * out[i - 2]
        signal = out[::-1]
    return signal


def second_derivative(x, rate):
    return np.gradient(np.gradient(x, axis=0), axis=0) * rate**2


def cross(r, f):
    return r[:, 0] * f[:, 1] - r[:, 1] * f[:, 0]


def kernel(markers, reaction, pressure_centre, body_mass, rate):
    smooth = {name: butterworth(track, 6, rate) for name, track in markers.items()}
    strikes = np.flatnonzero(np.diff((reaction[:, 1] > 20).astype(int)) == 1)
    force, point, moment = reaction, pressure_centre, 0
    curves = []
    for proximal, distal, share, offset, gyration in SEGMENTS:
        axis = smooth[distal] - smooth[proximal]
        centre, mass = smooth[proximal] + offset * axis, share * body_mass
        inertia = mass * (gyration * np.linalg.norm(axis, axis=1).mean()) ** 2
        spin = second_derivative(np.unwrap(np.arctan2(axis[:, 1], axis[:, 0])), rate)
        joint_force = mass * (second_derivative(centre, rate) + [0, 9.81]) - force
        joint = inertia * spin - moment - cross(point - centre, force) - cross(smooth[proximal] - centre, joint_force)
        cycles = [
            np.interp(np.linspace(start, stop, 101), np.arange(start, stop + 1), joint[start : stop + 1])
            for start, stop in zip(strikes[:-1], strikes[1:])
        ]
        curves.append((proximal, np.mean(cycles, axis=0) / body_mass, np.std(cycles, axis=0) / body_mass))
        force, point, moment = -joint_force, smooth[proximal], -joint
    return curves, 120 * rate / np.diff(strikes).mean()


def inputs(size):
    rate, seconds = (60, 4) if size == "small" else (200, 90)
    rng = np.random.default_rng(18)
    t = np.arange(rate * seconds) / rate
    phase = 2 * np.pi * 0.92 * t + 0.2 * np.sin(0.37 * t)
    shank = 0.45 * np.cos(phase) - 0.2
    knee = np.column_stack([0.16 * np.cos(phase + 0.6), 0.5 + 0.015 * np.cos(2 * phase)])
    ankle = knee + 0.42 * np.column_stack([np.sin(shank), -np.cos(shank)])
    toe = ankle + 0.16 * np.column_stack([np.cos(shank - 0.2), np.sin(shank - 0.2)])
    tracks = {"knee": knee, "ankle": ankle, "toe": toe}
    markers = {name: track + rng.normal(0, 0.001, track.shape) for name, track in tracks.items()}
    vertical = np.maximum(0, 780 * np.sin(phase) + 230 * np.sin(3 * phase))
    return markers, np.column_stack([-0.2 * vertical * np.cos(phase), vertical]), (ankle + toe) * [0.5, 0], 72.0, rate
