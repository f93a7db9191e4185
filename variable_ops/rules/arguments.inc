// A formula's arguments, for C++ and shaders. The includer has `slot` and `scalar` arrays in scope.
#define TN_CALL_RULE(name, slots, scalars) name(TN_SLOTS_##slots, operand TN_SCALARS_##scalars)

#define TN_SLOTS_1 slot[0]
#define TN_SLOTS_2 TN_SLOTS_1, slot[1]
#define TN_SLOTS_3 TN_SLOTS_2, slot[2]
#define TN_SLOTS_4 TN_SLOTS_3, slot[3]

#define TN_SCALARS_0
#define TN_SCALARS_1 , scalar[0]
#define TN_SCALARS_2 TN_SCALARS_1, scalar[1]
#define TN_SCALARS_3 TN_SCALARS_2, scalar[2]
#define TN_SCALARS_4 TN_SCALARS_3, scalar[3]
#define TN_SCALARS_5 TN_SCALARS_4, scalar[4]
#define TN_SCALARS_6 TN_SCALARS_5, scalar[5]
#define TN_SCALARS_7 TN_SCALARS_6, scalar[6]
#define TN_SCALARS_8 TN_SCALARS_7, scalar[7]
