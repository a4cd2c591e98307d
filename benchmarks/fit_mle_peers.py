"""The choices of the happiness study, fitted by hand and by cpm-toolbox. Each returns the people's log-likelihoods."""

import math

import numba
import numpy as np
from scipy.optimize import minimize

BOUNDS = np.array([(0, 1), (0, 50), (0, 1)], float)


def as_arrays(person):
    first = (person["choice"] == 1).to_numpy()
    gap = (person["points_1"] - person["points_2"]).to_numpy() / 80
    return gap, first.astype(float), (first == (person["win"] == 1).to_numpy()).astype(float)


@numba.njit(fastmath=True, error_model="numpy")
def loss_and_gradient(settings, gap, chose_first, first_won):
    rate, beta, phi = settings
    p, p_by_rate, loss, gradient = 0.5, 0.0, 0.0, np.zeros(3)
    for trial in range(len(gap)):
        value = phi * (2 * p - 1) + (1 - phi) * gap[trial]
        sign = 2 * chose_first[trial] - 1
        odds = math.exp(-sign * beta * value)
        loss += math.log1p(odds)
        slope = -sign * odds / (1 + odds)
        gradient[0] += slope * beta * phi * 2 * p_by_rate
        gradient[1] += slope * value
        gradient[2] += slope * beta * (2 * p - 1 - gap[trial])
        p_by_rate = (1 - rate) * p_by_rate + first_won[trial] - p
        p += rate * (first_won[trial] - p)
    return loss, gradient


def by_hand(people, starts=10):
    """`people` has what `as_arrays` gives for each."""
    rng = np.random.default_rng(0)
    return np.array(
        [
            -min(
                minimize(loss_and_gradient, start, person, "L-BFGS-B", jac=True, bounds=BOUNDS).fun
                for start in rng.uniform(*BOUNDS.T, (starts, 3))
            )
            for person in people
        ]
    )


@numba.njit(fastmath=True, error_model="numpy")
def chances(rate, beta, phi, gap, first_won):
    p, result = 0.5, np.empty(len(gap))
    for trial in range(len(gap)):
        result[trial] = 1 / (1 + math.exp(-beta * (phi * (2 * p - 1) + (1 - phi) * gap[trial])))
        p += rate * (first_won[trial] - p)
    return result


def by_cpm_toolbox(people, starts=10):
    """With a compiled model of a whole session and the cheaper Hessian, which is its fastest way."""
    from cpm.generators import Parameters, SessionWrapper, Value
    from cpm.optimisation import FminBound, minimise

    def model(parameters, data):
        settings = parameters.rate.value, parameters.beta.value, parameters.phi.value
        return {"dependent": chances(*settings, data["gap"], data["won"])}

    values = (Value(value=high / 2, lower=low, upper=high, prior="uniform") for low, high in BOUNDS)
    parameters = Parameters(**dict(zip(("rate", "beta", "phi"), values, strict=True)))
    data = [{"gap": gap, "observed": chose[:, None], "won": won} for gap, chose, won in people]
    np.random.seed(0)
    fit = FminBound(
        SessionWrapper(model=model, data=data[0], parameters=parameters),
        data,
        number_of_starts=starts,
        minimisation=minimise.LogLikelihood.bernoulli,
        hessian="finite_differences",
        approx_grad=True,
    )
    fit.optimise()
    return -np.array([person["fun"] for person in fit.fit])
