// float16 and bfloat16 in portable arithmetic, on a scalar or a batch. The 16 bits sit in the low half of an int32.
// All functions are static, as this header is compiled for every instruction set. They need the default
// floating-point mode.
#pragma once

#include <cstdint>

namespace tk::kernels::half {

template <class To, class From>
static To bits_as(const From& from) {
  return __builtin_bit_cast(To, from);
}

/// For batches, argument-dependent lookup finds xsimd's.
template <class T>
static T select(bool condition, T yes, T no) {
  return condition ? yes : no;
}

template <class Float, class Int>
static Float widen_float16(Int bits) {
  // Moved into place, the exponent is short of its bias by 112; a product adds that and normalises denormals too.
  const Int magnitude = bits & Int(0x7fff);
  const Int scaled = bits_as<Int>(bits_as<Float>(Int(magnitude << 13)) * Float(0x1p112F));
  const Int not_finite = select(magnitude >= Int(0x7c00), Int(0x7f800000), Int(0));
  return bits_as<Float>(Int(scaled | not_finite | ((bits ^ magnitude) << 16)));
}

template <class Int, class Float>
static Int narrow_float16(Float value) {
  const Int bits = bits_as<Int>(value);
  const Int magnitude = bits & Int(0x7fffffff);
  const Int normal = (magnitude - Int(112 << 23) + Int(0xfff) + ((magnitude >> 13) & Int(1))) >> 13;
  // The last place of 0.5 is that of a float16 denormal, so the sum does the rounding.
  const Int denormal = bits_as<Int>(bits_as<Float>(magnitude) + Float(0.5F)) - bits_as<Int>(Float(0.5F));
  const Int finite = select(magnitude < Int(113 << 23), denormal, normal);
  const Int not_finite = select(magnitude > Int(0x7f800000), Int(0x7e00), Int(0x7c00));
  return select(magnitude < Int(143 << 23), finite, not_finite) | ((bits >> 16) & Int(0x8000));
}

template <class Float, class Int>
static Float widen_bfloat16(Int bits) {
  return bits_as<Float>(Int(bits << 16));
}

template <class Int, class Float>
static Int narrow_bfloat16(Float value) {
  const Int bits = bits_as<Int>(value);
  const Int magnitude = bits & Int(0x7fffffff);
  const Int number = select(magnitude > Int(0x7f800000), Int(0x7fc00000), magnitude);
  return ((number + Int(0x7fff) + ((number >> 16) & Int(1))) >> 16) | ((bits >> 16) & Int(0x8000));
}

}  // namespace tk::kernels::half
