import json
import os

P = dict(
    own=0.1,
    sure=0.5,
    weak=0.2,
    apart=1.0,
    cov=0.5,
    sure2=0.6,
    keep=1e9,
    capart=1.0,
    ccov=0.5,
    vel=0.25,
    lam=0.3,
    shrink=0.0,
    size_s=0.5,
    smooth=0.0,
    carry=0.3,
    vis=0.5,
    est=0.3,
    lost=1.5,
    wstart=0,
    wiou=0.4,
    empty=0.85,
    rest_carry=1.5,
    wcov=0.2,
) | json.loads(os.environ.get("P", "{}"))
