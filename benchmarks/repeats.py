"""The fits on repeated measurements, beside SciPy, NumPyro and pandas.

python benchmarks/repeats.py --data DIR
"""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from harness import against, main, median_time, peak_gb, seconds, timed
from scipy.special import expit, gammaln, log_expit, logit


def quiet_jaxnet():
    import jaxnet as jn

    warnings.simplefilter("ignore", jn.Notice)
    return jn


def row(first, ours, peer, theirs, target, agreement):
    times = {
        "first call": seconds(first),
        "warm": seconds(ours),
        "peer": f"{peer} {seconds(theirs)}",
    }
    return times | {"gain": against(target, theirs.wall / ours.wall), "check": agreement}


def scipy_mixture(f, start):
    """L-BFGS with a gradient by hand, on logit rates and log shares of the edges seen."""
    from scipy.optimize import minimize

    trials, classes = len(f), (len(start) + 1) // 2
    k = np.arange(1, trials + 1)
    ways = gammaln(trials + 1) - gammaln(k + 1) - gammaln(trials - k + 1)

    def loss(x):
        logits, shares = x[:classes], np.exp(np.append(0, x[classes:]))
        shares /= shares.sum()
        miss = trials * log_expit(-logits)
        seen = -np.expm1(miss)
        each = (shares / seen)[:, None] * np.exp(ways + logits[:, None] * k + miss[:, None])
        total = each.sum(0)
        members = each * (f / total)
        counts = members.sum(1)
        slope = members @ k - counts * trials * expit(logits) / seen
        return -f @ np.log(total), -np.append(slope, (counts - f.sum() * shares)[1:])

    return -minimize(loss, start, jac=True, method="L-BFGS-B").fun


def bootstrap(trials, rates, sizes):
    jn = quiet_jaxnet()
    hits = np.random.default_rng(0).binomial(trials, np.repeat(rates, sizes))
    data = jn.Measurements.from_histogram(np.bincount(hits, minlength=trials + 1)[1:])
    fit = jn.size.binomial_mixture(data, classes=3)
    refits, first = timed(lambda: fit.bootstrap(0, 1000))
    ours = median_time(lambda run: fit.bootstrap(run, 1000).sizes)
    seen = fit.to_frame()["seen"].to_numpy()
    start = np.append(logit(fit.rates), np.log(seen[1:] / seen[0]))
    scipy_mixture(data.histogram, start)
    found, theirs = timed(lambda: [scipy_mixture(f, start) for f in refits.data.histogram])
    gain = refits.log_likelihood - found
    assert gain.min() > -1e-3
    check = f"log-likelihood {gain.min():+.0e} to {gain.max():+.0e} above; "
    check += f"{(gain < -1e-6).sum()} below, {(gain > 1e-3).sum()} clearly above"
    return row(first, ours, "SciPy", theirs, 20, check)


def bayesian(width):
    """Time for 1,000 effective draws of the worst parameter, warm-up included."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions
    from numpyro.diagnostics import effective_sample_size
    from numpyro.infer import MCMC, NUTS, init_to_value

    jn = quiet_jaxnet()
    data = jn.read_measurements(
        Path(os.environ["JAXNET_DATA"], "reality_mining_1392.csv.gz"), width=width
    )
    fit, first = timed(lambda: jn.uncertain.bayesian_edge_observer(0, data, draws=2000))
    ours = median_time(lambda run: jn.uncertain.bayesian_edge_observer(run, data, draws=2000))
    h, trials = np.append(data.n_pairs - data.n_seen, data.histogram), len(data.histogram)
    k, h = np.flatnonzero(h), h[h > 0]

    def model():
        alpha, beta, rho = (
            numpyro.sample(x, distributions.Uniform()) for x in ("alpha", "beta", "rho")
        )
        edge = jnp.log(rho) + k * jnp.log(alpha) + (trials - k) * jnp.log1p(-alpha)
        other = jnp.log1p(-rho) + k * jnp.log(beta) + (trials - k) * jnp.log1p(-beta)
        numpyro.factor("reports", h @ jnp.logaddexp(edge, other))

    def per_effective(time, draws):
        return time.per(min(effective_sample_size(np.asarray(x)) for x in draws.values()) / 1000)

    # NumPyro compiles again at each run, unless the whole run is put under jit.
    start, peers = init_to_value(values={x: getattr(fit, x) for x in fit.draws}), []
    for method, dense in (("vectorized", True), ("sequential", True), ("sequential", False)):

        @jax.jit
        def sample(key, method=method, dense=dense):
            def run(key, chains):
                kernel = NUTS(model, init_strategy=start, dense_mass=dense)
                mcmc = MCMC(
                    kernel,
                    num_warmup=500,
                    num_samples=2000,
                    num_chains=chains,
                    chain_method=method,
                    progress_bar=False,
                )
                mcmc.run(key)
                return mcmc.get_samples(group_by_chain=chains > 1)

            if method == "vectorized":
                return run(key, 4)
            return jax.lax.map(lambda key: run(key, 1), jax.random.split(key, 4))

        draws = jax.block_until_ready(sample(jax.random.key(0)))
        time = median_time(
            lambda run, sample=sample: jax.block_until_ready(sample(jax.random.key(run))), 3
        )
        peers.append(per_effective(time, draws))
    gaps = [abs(draws[x].mean() - own.mean()) / own.std() for x, own in fit.draws.items()]
    assert max(gaps) < 0.1
    check = f"means within {max(gaps):.2f} sd"
    return row(first, per_effective(ours, fit.draws), "NumPyro", min(peers), 2, check)


def events(kind):
    """10^7 events: 8 million on 2 million true edges, and the rest on random pairs."""
    import pandas as pd

    jn, random, nodes, count = quiet_jaxnet(), np.random.default_rng(0), 10**6, 10**7
    which = random.integers(0, 2 * nodes, count)
    frame = pd.DataFrame({x: random.integers(0, nodes, 2 * nodes)[which] for x in ("u", "v")})
    for name in ("u", "v"):
        frame.loc[: count // 5, name] = random.integers(0, nodes, count // 5 + 1)
        if kind == "text":
            frame[name] = pd.Series(
                np.array([f"n{i}" for i in range(nodes)], object)[frame[name]], dtype=object
            )
    frame["time"] = random.random(count) * 1000
    del which

    def fit(_=None):
        return jn.uncertain.edge_observer(jn.Measurements.from_events(frame, windows=10))

    def grouped(_=None):
        """Only the group-by: the ends are not put in order, and nothing is fitted."""
        return frame.groupby(["u", "v"], sort=False).size()

    rho, first = timed(lambda: fit().size.value)
    ours, peak = median_time(fit, 3), peak_gb()
    check = f"{rho:,.0f} edges of 2,000,000; peak {peak:.2f} GB with the table"
    assert abs(rho / 2e6 - 1) < 0.01
    return row(first, ours, "pandas", median_time(grouped, 3), 0.5, check)


def first_call(call):
    jn = quiet_jaxnet()
    data = jn.Measurements.from_histogram([270, 117, 60, 74, 84, 63, 27, 5], nodes=200)
    first = timed(lambda: call(jn, data))[1]
    return {"first call": seconds(first), "warm": seconds(median_time(lambda _: call(jn, data)))}


def command(file):
    words = [
        sys.executable,
        "-m",
        "jaxnet",
        "coverage",
        Path(os.environ["JAXNET_DATA"], file[0]),
        *file[1:],
    ]
    return {
        "whole process": seconds(
            timed(lambda: subprocess.run(words, check=True, capture_output=True))[1]
        )
    }


CALLS = {
    "chao": lambda jn, data: jn.size.chao(data),
    "forecast": lambda jn, data: jn.size.forecast(data, 8),
    "loglinear": lambda jn, data: jn.size.loglinear(data),
    "binomial_mixture": lambda jn, data: jn.size.binomial_mixture(data),
    "edge_observer": lambda jn, data: jn.uncertain.edge_observer(data),
    "bayesian_edge_observer": lambda jn, data: jn.uncertain.bayesian_edge_observer(0, data),
}
CASES = {
    "bootstrap, 12 occasions": lambda: bootstrap(12, [0.08, 0.35, 0.8], [3000, 1500, 500]),
    "bootstrap, 8 occasions, close classes": lambda: bootstrap(
        8, [0.1, 0.3, 0.6], [1000, 600, 400]
    ),
    "bootstrap, 40 occasions": lambda: bootstrap(40, [0.02, 0.2, 0.7], [6000, 3000, 1000]),
    "Bayes, Reality Mining by week": lambda: bayesian(42),
    "Bayes, Reality Mining by frame": lambda: bayesian(1),
    "events, numbered nodes": lambda: events("numbers"),
    "events, named nodes": lambda: events("text"),
    **{f"call {name}": lambda call=call: first_call(call) for name, call in CALLS.items()},
    "command, HuRI": lambda: command(["HuRI_table9_screens.txt.gz"]),
    "command, Malawi by day": lambda: command(["tnet_malawi_pilot.csv.gz", "--width", "1D"]),
}

if __name__ == "__main__":
    # SciPy's small problems run faster on one thread.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    main(__doc__, CASES)
