// The formulas behind the assign-update and scatter ops.

void Update(Ref var, T value) { var = value; }
void Add(Ref var, T value) { var += value; }
void Sub(Ref var, T value) { var -= value; }
void Mul(Ref var, T value) { var = Product(var, value); }
void Div(Ref var, T value) { var = Quotient(var, value); }
void Min(Ref var, T value) { var = Select(Greater(var, value), value, var); }
void Max(Ref var, T value) { var = Select(Greater(value, var), value, var); }
