def inverse_rms(x):
    power = x.square().sum(-1, keepdim=True)
    power = power / x.shape[0]
    return (power + 1e-6).rsqrt()
