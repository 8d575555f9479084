"""Tables for generalised linear models, and what statsmodels makes of them."""
from jobs import np

try:
    import statsmodels.api as sm
except ImportError as missing:
    print(f"SKIPPED: {missing}")
    raise SystemExit(77)

LINEAR = "job.stages=linear input.target=y "
NAMES = ["a", "b", "c", "shop=B", "shop=C"]

_links = sm.families.links
LINKS = {"identity": _links.identity, "logit": _links.logit, "log": _links.log,
         "probit": _links.probit, "cloglog": _links.cloglog, "inverse": _links.inverse_power}


def family_of(name, link, parameter=1.5):
    """Also with a link that statsmodels does not offer for the family."""
    if name == "tweedie":
        family = sm.families.Tweedie(var_power=parameter)
    elif name == "negative_binomial":
        family = sm.families.NegativeBinomial(alpha=parameter)
    else:
        family = getattr(sm.families, name.capitalize())()
    family.links = family.safe_links = list(LINKS.values())
    family.link = LINKS[link]()
    return family


def features(random, rows):
    """Three numbers, of which one lies far from 0, and three levels; and their design."""
    table = {"a": random.normal(size=rows), "b": random.uniform(100, 102, rows),
             "c": random.exponential(size=rows).clip(0, 3),
             "shop": random.choice(list("ABC"), rows)}
    design = np.column_stack([table["a"], table["b"], table["c"],
                              table["shop"] == "B", table["shop"] == "C"])
    return table, design


def draw(random, family, mean):
    if family == "gaussian":
        return mean + 0.2 * random.normal(size=len(mean))
    if family == "binomial":
        return (random.random(len(mean)) < mean).astype(float)
    if family == "poisson":
        return random.poisson(mean).astype(float)
    if family == "negative_binomial":
        return random.poisson(random.gamma(2, mean / 2)).astype(float)
    if family == "gamma":
        return random.gamma(4, mean / 4)
    return random.gamma(2 * random.poisson(mean), 0.5)


def sample(random, family, link, rows=1500):
    """With weights `w` and an offset `o`, and means that every link can give."""
    table, design = features(random, rows)
    signal = (design - design.mean(0)) @ [0.3, -0.4, 0.2, 0.5, -0.3]
    table["w"], table["o"] = random.uniform(0.5, 2, rows), random.uniform(-0.02, 0.02, rows)
    centre, spread = {"identity": (0.5, 0.1) if family == "binomial" else (4, 0.5),
                      "log": (-1.2, 0.3) if family == "binomial" else (0.5, 1),
                      "inverse": (0.5, 0.1)}.get(link, (-0.3, 1))
    table["y"] = draw(random, family, LINKS[link]().inverse(centre + spread * signal))
    return table, design


def with_ones(design):
    return np.column_stack([design, np.ones(len(design))])


def fit(y, design, family, **more):
    """Converged in its coefficients, and not only in its deviance."""
    model = sm.GLM(y, design, family, **more)
    return model.fit(tol=1e-12, tol_criterion="params", maxiter=60)


def joined(results, name):
    """A dataset of the coefficients, with that of the intercept last."""
    own = "intercept" if name == "coefficients" else f"intercept_{name}"
    return np.concatenate([results[f"linear/{name}"],
                           np.asarray(results[f"linear/{own}"])[..., None]], axis=-1)
