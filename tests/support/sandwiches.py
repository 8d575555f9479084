"""Robust and clustered errors, and fixed effects, by fixest's rules and with dense matrices."""
from jobs import np
from scipy import stats


def codes_of(keys):
    return np.unique(keys, return_inverse=True)[1]


def meat_of(scores, codes):
    sums = np.zeros((codes.max() + 1, scores.shape[1]))
    np.add.at(sums, codes, scores)
    return sums.T @ sums


def covariance(hessian, scores, clusters=(), parameters=None):
    """And the degrees of freedom. Without clusters it is HC1."""
    rows, parameters = len(scores), parameters or len(hessian)
    bread, codes = np.linalg.inv(hessian), [codes_of(keys) for keys in clusters]
    if not codes:
        return bread @ scores.T @ scores @ bread * rows / (rows - parameters), rows - parameters
    meat = sum(meat_of(scores, own) for own in codes)
    if len(codes) == 2:
        meat -= meat_of(scores, codes_of(codes[0] * rows + codes[1]))
    fewest = min(own.max() + 1 for own in codes)
    factor = (rows - 1) / (rows - parameters) * fewest / (fewest - 1)
    matrix = bread @ meat @ bread * factor
    values, vectors = np.linalg.eigh(matrix)
    return matrix - vectors * values.clip(max=0) @ vectors.T, fewest - 1


def inference(estimates, matrix, freedom):
    """By the names of the datasets."""
    errors = np.sqrt(np.diag(matrix))
    law = stats.norm() if np.isinf(freedom) else stats.t(freedom)
    return {"coefficients": estimates, "std_error": errors, "t_value": estimates / errors,
            "p_value": 2 * law.sf(abs(estimates / errors)),
            "confidence_low": estimates - law.isf(0.025) * errors,
            "confidence_high": estimates + law.isf(0.025) * errors}


def wald(estimates, matrix, freedom):
    value = estimates @ np.linalg.solve(matrix, estimates) / len(estimates)
    return value, stats.f.sf(value, len(estimates), freedom)


def informative(sets, counts=None):
    """The rows that are left once singletons, and levels whose `counts` are all 0, are gone."""
    kept, before = np.ones(len(sets[0]), bool), -1
    while kept.sum() != before:
        before = kept.sum()
        for codes in map(codes_of, sets):
            kept &= np.bincount(codes, kept)[codes] > 1
            if counts is not None:
                kept &= np.bincount(codes, kept * counts)[codes] > 0
    return kept


def is_nested(levels, clusters):
    return len(set(zip(levels, clusters))) == len(set(levels))


def with_dummies(y, x, sets, weights, offset, is_poisson):
    """The coefficients, the means, the working weights, and the columns less their effects."""
    dummies = np.column_stack([np.eye(codes.max() + 1)[codes] for codes in map(codes_of, sets)])
    values, vectors = np.linalg.eigh(dummies.T @ dummies)
    dummies = dummies @ vectors[:, values > 1e-9]
    design = np.column_stack([x, dummies])
    means = y + 0.5
    for _ in range(12 if is_poisson else 1):
        working = weights * means if is_poisson else weights
        target = (np.log(means) + y / means - 1 if is_poisson else y) - offset
        roots = np.sqrt(working)[:, None]
        solution = np.linalg.lstsq(roots * design, roots[:, 0] * target, rcond=None)[0]
        means = design @ solution + offset
        means = np.exp(means) if is_poisson else means
    within = x - dummies @ np.linalg.lstsq(roots * dummies, roots * x, rcond=None)[0]
    return solution[:x.shape[1]], means, working, within
