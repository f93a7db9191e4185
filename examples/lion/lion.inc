// Lion (Chen et al., "Symbolic Discovery of Optimization Algorithms", 2023) steps by the sign of a
// blend of the gradient and its average.
void Lion(Ref var, Ref m, T grad, S lr, S beta1, S beta2) {
  var -= Sign(m * beta1 + grad * (S(1) - beta1)) * lr;
  m = m * beta2 + grad * (S(1) - beta2);
}
