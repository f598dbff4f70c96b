---
features:
  - |
    ``exact_capacity`` sums memories of up to 1e10 steps in closed form. ``Capacity.tails`` holds the
    part beyond the listed delays.
