TN_RULE(Lion, 2, 3, (.inputs = {"var", "m", "lr", "beta1", "beta2", "grad"}, .sparse = true))
