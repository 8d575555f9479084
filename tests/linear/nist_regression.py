"""NIST's eleven certified regression problems. Prints a Markdown table of the correct digits."""
import os
import re
import sys
import tempfile
from fractions import Fraction

from jobs import DATA, need_test_data, np, run, write_table

PROBLEMS = ("Norris Pontius NoInt1 NoInt2 Filip Longley "
            "Wampler1 Wampler2 Wampler3 Wampler4 Wampler5").split()
FEWEST_DIGITS = {"Filip": 7}


def power(values, exponent):
    """Correctly rounded, which NumPy's is not on all processors: 13⁴ can be 28560.999999999996."""
    return [float(Fraction(value) ** exponent) for value in values]


def load(name):
    """Returns the columns, and the certified {parameter: (estimate, standard error)}."""
    text = (DATA / "nist" / f"{name}.dat").read_text()
    first, last = map(int, re.search(r"Data +\(lines (\d+) to (\d+)\)", text).groups())
    y, *x = np.loadtxt(text.splitlines()[first - 1:last], ndmin=2).T
    certified = {int(number): (float(estimate), float(error)) for number, estimate, error
                 in re.findall(r"^ +B(\d+) +(\S+) +(\S+) *$", text, re.MULTILINE)}
    slopes = [number for number in certified if number > 0]
    columns = {f"x{k}": x[k - 1] if len(x) > 1 else power(x[0], k) for k in slopes}
    return {**columns, "y": y}, certified


def digits(values, certified):
    """NIST's log relative error of the worst value: absolute where the certified one is 0."""
    errors = np.abs(values - certified) / np.where(certified == 0, 1, np.abs(certified))
    return -np.log10(np.maximum(errors.max(), 1e-15))


def solve(name):
    columns, certified = load(name)
    write_table("part.h5", columns)
    results = run(f"job.stages=linear input.target=y linear.intercept={0 in certified}")
    estimates, errors = results["linear/coefficients"], results["linear/std_error"]
    if 0 in certified:
        estimates = np.append(results["linear/intercept"], estimates)
        errors = np.append(results["linear/intercept_std_error"], errors)
    wanted = np.array(list(certified.values()))
    return (results["linear/condition"], results["log"].count("reading for"),
            digits(estimates, wanted[:, 0]), digits(errors, wanted[:, 1]))


def main():
    need_test_data()
    print("| Problem | Condition | Passes | Coefficients | Standard errors |")
    print("| --- | ---: | ---: | ---: | ---: |")
    short = []
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in PROBLEMS:
            condition, passes, estimates, errors = solve(name)
            print(f"| {name} | {condition:.2g} | {passes} | {estimates:.1f} | {errors:.1f} |")
            if not (estimates >= FEWEST_DIGITS.get(name, 11) and errors >= 6):
                short.append(name)
    return f"too few digits: {short}" if short else 0


if __name__ == "__main__":
    sys.exit(main())
