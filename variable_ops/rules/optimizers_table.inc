// Name gives ResourceApplyName, ResourceApplyNameList and, if sparse, ResourceSparseApplyName.
TN_RULE(GradientDescent, 1, 1, (.inputs = {"var", "alpha", "delta"}))
TN_RULE(ProximalGradientDescent, 1, 3,
        (.inputs = {"var", "alpha", "l1", "l2", "delta"}, .sparse = true))
TN_RULE(Momentum, 2, 3,
        (.inputs = {"var", "accum", "lr", "grad", "momentum"}, .flag = "use_nesterov",
         .sparse = true))
TN_RULE(KerasMomentum, 2, 3,
        (.inputs = {"var", "accum", "lr", "grad", "momentum"}, .flag = "use_nesterov",
         .sparse = true))
TN_RULE(Adam, 3, 7,
        (.inputs = {"var", "m", "v", "beta1_power", "beta2_power", "lr", "beta1", "beta2",
                    "epsilon", "grad"},
         .flag = "use_nesterov"))
TN_RULE(AdamW, 3, 7,
        (.inputs = {"var", "m", "v", "beta1_power", "beta2_power", "lr", "beta1", "beta2",
                    "epsilon", "weight_decay", "grad"},
         .tenon_only = true))
TN_RULE(AdamWithAmsgrad, 4, 6,
        (.inputs = {"var", "m", "v", "vhat", "beta1_power", "beta2_power", "lr", "beta1", "beta2",
                    "epsilon", "grad"}))
TN_RULE(AdaMax, 3, 5,
        (.inputs = {"var", "m", "v", "beta1_power", "lr", "beta1", "beta2", "epsilon", "grad"}))
TN_RULE(Adadelta, 3, 3,
        (.inputs = {"var", "accum", "accum_update", "lr", "rho", "epsilon", "grad"},
         .sparse = true))
TN_RULE(Adagrad, 2, 2,
        (.inputs = {"var", "accum", "lr", "grad"}, .flag = "update_slots", .sparse = true))
TN_RULE(AdagradV2, 2, 3,
        (.inputs = {"var", "accum", "lr", "epsilon", "grad"}, .flag = "update_slots",
         .sparse = true))
TN_RULE(AdagradDA, 3, 4,
        (.inputs = {"var", "gradient_accumulator", "gradient_squared_accumulator", "grad", "lr",
                    "l1", "l2", "global_step"},
         .sparse = true))
TN_RULE(ProximalAdagrad, 2, 3,
        (.inputs = {"var", "accum", "lr", "l1", "l2", "grad"}, .sparse = true,
         .check = CheckProximalAdagrad))
TN_RULE(RMSProp, 3, 4,
        (.inputs = {"var", "ms", "mom", "lr", "rho", "momentum", "epsilon", "grad"},
         .sparse = true))
TN_RULE(CenteredRMSProp, 4, 4,
        (.inputs = {"var", "mg", "ms", "mom", "lr", "rho", "momentum", "epsilon", "grad"},
         .sparse = true))
TN_RULE(Ftrl, 3, 5,
        (.inputs = {"var", "accum", "linear", "grad", "lr", "l1", "l2", "lr_power"},
         .flag = "multiply_linear_by_lr", .sparse = true, .sparse_check = CheckFtrl))
TN_RULE(FtrlV2, 3, 6,
        (.inputs = {"var", "accum", "linear", "grad", "lr", "l1", "l2", "l2_shrinkage", "lr_power"},
         .flag = "multiply_linear_by_lr", .sparse = true, .sparse_check = CheckFtrlV2))
TN_RULE(AddSign, 2, 4, (.inputs = {"var", "m", "lr", "alpha", "sign_decay", "beta", "grad"}))
TN_RULE(PowerSign, 2, 4, (.inputs = {"var", "m", "lr", "logbase", "sign_decay", "beta", "grad"}))
