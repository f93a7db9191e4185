// The dtypes are those that a backend runs; LowerArithmetic maps the others onto them.
TN_RULE(Update, 1, 0, (.dtypes = kUnsignedDTypes))
TN_RULE(Add, 1, 0, (.dtypes = kFloatingDTypes | kUnsignedDTypes))
TN_RULE(Sub, 1, 0, (.dtypes = kFloatingDTypes | kUnsignedDTypes))
TN_RULE(Mul, 1, 0, (.dtypes = kFloatingDTypes | kUnsignedDTypes | kComplexDTypes))
TN_RULE(Div, 1, 0, (.dtypes = kNumericDTypes))
TN_RULE(Min, 1, 0, (.dtypes = kRealDTypes))
TN_RULE(Max, 1, 0, (.dtypes = kRealDTypes))
