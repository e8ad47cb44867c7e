/* The one list of element types, from which rows.h makes the typed calls of every API. This is C.
 *
 * A list calls M(F, type, _name) for each of its types, and passes F through. A _DISTINCT list never has two names for
 * one type, such as long and int64_t, so it also serves for overloads and _Generic. */
#ifndef RAILYARD_DETAIL_API_TYPES_H
#define RAILYARD_DETAIL_API_TYPES_H

/* clang-format off */
#define RAILYARD_TYPES_REAL(M, F) M(F, float, _float) M(F, double, _double)
#define RAILYARD_TYPES_SHORT(M, F) M(F, short, _short) M(F, unsigned short, _ushort)
#define RAILYARD_TYPES_SIGNED(M, F) M(F, int, _int) M(F, long, _long) M(F, long long, _longlong)
#define RAILYARD_TYPES_UNSIGNED(M, F) \
  M(F, unsigned int, _uint) M(F, unsigned long, _ulong) M(F, unsigned long long, _ulonglong)
#define RAILYARD_TYPES_FIXED_SIGNED(M, F) M(F, int32_t, _int32) M(F, int64_t, _int64)
#define RAILYARD_TYPES_FIXED_UNSIGNED(M, F) M(F, uint32_t, _uint32) M(F, uint64_t, _uint64)
#define RAILYARD_TYPES_NARROW_SIGNED(M, F) M(F, int8_t, _int8) M(F, int16_t, _int16)
#define RAILYARD_TYPES_NARROW_UNSIGNED(M, F) M(F, uint8_t, _uint8) M(F, uint16_t, _uint16)

/* For arithmetic atomics and compare-and-swap. */
#define RAILYARD_TYPES_COUNTER_DISTINCT(M, F) RAILYARD_TYPES_SIGNED(M, F) RAILYARD_TYPES_UNSIGNED(M, F)
#define RAILYARD_TYPES_COUNTER(M, F) \
  RAILYARD_TYPES_COUNTER_DISTINCT(M, F) RAILYARD_TYPES_FIXED_SIGNED(M, F) RAILYARD_TYPES_FIXED_UNSIGNED(M, F) \
  M(F, size_t, _size) M(F, ptrdiff_t, _ptrdiff)

/* For atomic fetch, set and swap. */
#define RAILYARD_TYPES_WORD_DISTINCT(M, F) RAILYARD_TYPES_REAL(M, F) RAILYARD_TYPES_COUNTER_DISTINCT(M, F)
#define RAILYARD_TYPES_WORD(M, F) RAILYARD_TYPES_REAL(M, F) RAILYARD_TYPES_COUNTER(M, F)

/* For bitwise atomics. */
#define RAILYARD_TYPES_MASK_DISTINCT(M, F) RAILYARD_TYPES_UNSIGNED(M, F) RAILYARD_TYPES_FIXED_SIGNED(M, F)
#define RAILYARD_TYPES_MASK(M, F) RAILYARD_TYPES_MASK_DISTINCT(M, F) RAILYARD_TYPES_FIXED_UNSIGNED(M, F)

/* For OpenSHMEM's waits and tests. */
#define RAILYARD_TYPES_FLAG_DISTINCT(M, F) RAILYARD_TYPES_SHORT(M, F) RAILYARD_TYPES_COUNTER_DISTINCT(M, F)
#define RAILYARD_TYPES_FLAG(M, F) RAILYARD_TYPES_SHORT(M, F) RAILYARD_TYPES_COUNTER(M, F)

/* The types that one load or store moves. */
#define RAILYARD_TYPES_SCALAR_DISTINCT(M, F) \
  RAILYARD_TYPES_WORD_DISTINCT(M, F) RAILYARD_TYPES_SHORT(M, F) \
  M(F, char, _char) M(F, signed char, _schar) M(F, unsigned char, _uchar)
#define RAILYARD_TYPES_SCALAR(M, F) \
  RAILYARD_TYPES_SCALAR_DISTINCT(M, F) RAILYARD_TYPES_FIXED_SIGNED(M, F) RAILYARD_TYPES_FIXED_UNSIGNED(M, F) \
  RAILYARD_TYPES_NARROW_SIGNED(M, F) RAILYARD_TYPES_NARROW_UNSIGNED(M, F) M(F, size_t, _size) M(F, ptrdiff_t, _ptrdiff)

/* For transfers, and for min and max reductions. */
#define RAILYARD_TYPES_DATA_DISTINCT(M, F) RAILYARD_TYPES_SCALAR_DISTINCT(M, F) M(F, long double, _longdouble)
#define RAILYARD_TYPES_DATA(M, F) RAILYARD_TYPES_SCALAR(M, F) M(F, long double, _longdouble)

/* For sum and product reductions. */
#define RAILYARD_TYPES_COMPLEX(M, F) M(F, float _Complex, _complexf) M(F, double _Complex, _complexd)
#define RAILYARD_TYPES_NUMBER_DISTINCT(M, F) RAILYARD_TYPES_DATA_DISTINCT(M, F) RAILYARD_TYPES_COMPLEX(M, F)
#define RAILYARD_TYPES_NUMBER(M, F) RAILYARD_TYPES_DATA(M, F) RAILYARD_TYPES_COMPLEX(M, F)

/* For bitwise reductions. */
#define RAILYARD_TYPES_BITS_DISTINCT(M, F) \
  RAILYARD_TYPES_MASK_DISTINCT(M, F) RAILYARD_TYPES_NARROW_SIGNED(M, F) \
  M(F, unsigned char, _uchar) M(F, unsigned short, _ushort)
#define RAILYARD_TYPES_BITS(M, F) \
  RAILYARD_TYPES_BITS_DISTINCT(M, F) RAILYARD_TYPES_FIXED_UNSIGNED(M, F) RAILYARD_TYPES_NARROW_UNSIGNED(M, F) \
  M(F, size_t, _size)
/* clang-format on */

#endif
