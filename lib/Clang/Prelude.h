//===- Prelude.h - Printing a value, in the executor ------------*- C++ -*-===//
///
/// \file
/// The interpreter reads this before the first input, and ValuePrinter turns an
/// expression into a call of Printer::print(). It is C++11 and includes
/// nothing, so that start-up is quick and the user's namespace stays empty.
/// The standard library's types are therefore known by their shapes.
///
//===----------------------------------------------------------------------===//

#pragma clang system_header

// From Runtime.c.
extern "C" {
void __outboard_begin(const char *Type);
void __outboard_end();
bool __outboard_is_full();
void __outboard_put(const char *Text);
void __outboard_put_byte(char Byte);
void __outboard_put_integer(unsigned __int128 Bits, bool IsNegative);
void __outboard_put_floating(long double Number, __SIZE_TYPE__ Size);
void __outboard_put_address(__UINTPTR_TYPE__ Address);
void __outboard_put_enum(const char *Table, __int128 Value);
void __outboard_put_quoted(const void *Units, __SIZE_TYPE__ Count,
                           __SIZE_TYPE__ Width, char Quote, bool EndsAtZero);
}

/// A std::ostream. It is out here so that a global operator<< is found.
template <class Stream, class Buffer> struct __outboard_stream : Stream {
  struct Sink : Buffer {
    int overflow(int Byte) override { return __outboard_put_byte(Byte), 0; }
  } Out;
  __outboard_stream() : Stream(&Out) { this->setf(Stream::boolalpha); }
};

namespace __outboard {

using Size = __SIZE_TYPE__;

/// The overload with the highest rank that fits is chosen.
template <int N> struct Rank : Rank<N - 1> {};
template <> struct Rank<0> {};

template <bool> struct Enable {};
template <> struct Enable<true> {
  using Type = void;
};
template <bool Condition> using If = typename Enable<Condition>::Type;

template <class T, T... I> struct Sequence {};
template <class... Ts>
using Indices = __make_integer_seq<Sequence, Size, sizeof...(Ts)>;

template <class T> T &lvalue();
/// Lets `get<I>(Value)` parse.
template <Size> void get();

template <class T, class Plain = __remove_cv(T)> constexpr bool isCharacter() {
  return __is_same(Plain, char) || __is_same(Plain, wchar_t) ||
         __is_same(Plain, char16_t) || __is_same(Plain, char32_t) ||
         __is_same(const Plain &, decltype(*u8""));
}

/// ValuePrinter fills it in.
template <class Enum> const char *enumerators() { return ""; }

/// \p Stream is std::ostream, or void if that hasn't been included. An input
/// may add an operator<<, so each has a \p Generation of its own.
template <class Stream, int Generation> struct Printer {
  template <class T> static void print(const char *Type, T &&Value) {
    __outboard_begin(Type);
    show(Value, Best());
    __outboard_end();
  }

private:
  using Best = Rank<9>;
  static constexpr Size MaxElements = 100;

  template <class T> static void nested(const char *Before, T &&Value) {
    __outboard_put(Before);
    show(Value, Best());
  }

  template <class T>
  static void quote(const volatile T *Units, Size Count, bool EndsAtZero) {
    __outboard_put_quoted((const T *)Units, Count, sizeof(T), '"', EndsAtZero);
  }

  template <class T, class S = Stream,
            class Buffer = __remove_pointer(decltype(lvalue<S>().rdbuf()))>
  static __outboard_stream<S, Buffer> &streamFor(T &);

  // Numbers, pointers and strings

  template <class T> static If<__is_integral(T)> show(T &Value, Rank<9>) {
    if (__is_same(__remove_cv(T), bool))
      __outboard_put(Value ? "true" : "false");
    else if (isCharacter<T>())
      __outboard_put_quoted((const void *)&Value, 1, sizeof(T), '\'', false);
    else
      __outboard_put_integer(Value, Value < 0);
  }

  template <class T> static If<__is_floating_point(T)> show(T &Value, Rank<9>) {
    __outboard_put_floating(Value, sizeof(T));
  }

  template <class T> static If<__is_pointer(T)> show(T &Value, Rank<9>) {
    pointer(Value, Best());
  }
  template <class T> static If<isCharacter<T>()> pointer(T *Text, Rank<1>) {
    Text ? quote(Text, -1, true) : __outboard_put_address(0);
  }
  template <class T> static void pointer(T *Address, Rank<0>) {
    __outboard_put_address((__UINTPTR_TYPE__)Address);
  }

  template <class T>
  static If<__is_same(__remove_cv(T), decltype(nullptr))> show(T &, Rank<9>) {
    __outboard_put_address(0);
  }

  template <class T, Size N>
  static If<isCharacter<T>()> show(T (&Text)[N], Rank<9>) {
    quote(Text, N, true);
  }
  template <class T, Size N> static void show(T (&Array)[N], Rank<8>) {
    elements(Array + 0, Array + N, Rank<0>());
  }

  template <class T>
  static auto show(T &Text, Rank<8>)
      -> If<isCharacter<typename T::traits_type::char_type>() &&
            sizeof(Text.data() + Text.size())> {
    quote(Text.data(), Text.size(), false);
  }

  // What has an operator<< of its own. A narrow enum would pass for a char.

  template <class T>
  static auto show(T &Value, Rank<7>) -> decltype(
      operator<<(streamFor(Value), Value),
      If<!__is_enum(T) || __is_scoped_enum(T) || sizeof(T) != 1>()) {
    __remove_reference_t(decltype(streamFor(Value))) Out;
    operator<<(Out, Value);
  }

  template <class T> static If<__is_enum(T)> show(T &Value, Rank<6>) {
    __outboard_put_enum(enumerators<__remove_cv(T)>(), (__int128)Value);
  }

  // Optionals and variants

  template <class T>
  static auto show(T &Value, Rank<5>)
      -> decltype(lvalue<__remove_cv(T)>().reset(), Value.has_value(),
                  void(*Value)) {
    Value.has_value() ? nested("", *Value) : __outboard_put("nullopt");
  }

  template <class T, Size... I>
  static void alternative(T &Value, Sequence<Size, I...>) {
    bool Shown[] = {Value.index() == I && (nested("", get<I>(Value)), true)...};
  }
  template <template <class...> class List, class... Ts>
  static Indices<Ts...> indicesOf(const List<Ts...> &);
  template <class T>
  static auto show(T &Value, Rank<5>)
      -> decltype(Value.valueless_by_exception(), void(indicesOf(Value))) {
    alternative(Value, decltype(indicesOf(Value))());
  }

  // Containers

  template <class T> static void element(T &&Entry, Rank<1>) {
    nested("", Entry.first);
    nested(" => ", Entry.second);
  }
  template <class T> static void element(T &&Value, Rank<0>) {
    show(Value, Best());
  }
  template <class T, class = typename T::mapped_type>
  static Rank<1> isMap(T &, int);
  template <class T> static Rank<0> isMap(T &, ...);

  template <class Iterator, class End, class Kind>
  static void elements(Iterator Next, End Last, Kind IsMap) {
    Size Count = 0;
    for (; Next != Last && !__outboard_is_full(); ++Next) {
      __outboard_put(Count ? ", " : "{ ");
      if (Count++ == MaxElements)
        return __outboard_put("... }");
      element(*Next, IsMap);
    }
    __outboard_put(Count ? " }" : "{}");
  }

  template <class T>
  static auto show(T &Range, Rank<4>)
      -> decltype(Range.begin() != Range.end(),
                  void(*++lvalue<decltype(Range.begin())>())) {
    elements(Range.begin(), Range.end(), decltype(isMap(Range, 0))());
  }

  /// A stack or a queue.
  template <class T, class = typename T::container_type>
  static auto show(T &Adaptor, Rank<3>)
      -> decltype(lvalue<__remove_cv(T)>().pop()) {
    struct Opener : T {
      static void open(T &Closed) { nested("", Closed.*&Opener::c); }
    };
    Opener::open(Adaptor);
  }

  // Pairs and tuples

  template <class T, class = typename T::second_type>
  static auto show(T &Pair, Rank<3>)
      -> decltype(Pair.first, void(Pair.second)) {
    nested("{ ", Pair.first);
    nested(", ", Pair.second);
    __outboard_put(" }");
  }

  template <class T, Size... I>
  static auto members(T &Tuple, Sequence<Size, 0, I...>)
      -> decltype(void(get<0>(Tuple))) {
    bool Shown[] = {(nested("{ ", get<0>(Tuple)), true),
                    (nested(", ", get<I>(Tuple)), true)...};
    __outboard_put(" }");
  }
  template <class T>
  static auto show(T &Tuple, Rank<2>)
      -> decltype(members(Tuple, indicesOf(Tuple))) {
    members(Tuple, decltype(indicesOf(Tuple))());
  }

  // The rest

  template <class T, class = typename T::element_type>
  static auto show(T &Owner, Rank<2>)
      -> If<__is_pointer(decltype(Owner.get()))> {
    __outboard_put_address((__UINTPTR_TYPE__)Owner.get());
  }

  /// An element of a vector<bool> or a bitset.
  template <class T>
  static auto show(T &Bit, Rank<2>)
      -> decltype(lvalue<__remove_cv(T)>().flip(), void(Bit.operator bool())) {
    nested("", bool(Bit));
  }

  /// What converts to a number, such as an atomic. A lambda would too.
  template <class T, class = If<__is_class(T) && !__is_empty(T)>>
  static auto show(T &Value, Rank<1>)
      -> decltype(void(streamFor(Value).operator<<(Value))) {
    __remove_reference_t(decltype(streamFor(Value))) Out;
    Out.operator<<(Value);
  }

  template <class T> static void show(T &Value, Rank<0>) {
    __outboard_put("@");
    __outboard_put_address((__UINTPTR_TYPE__)__builtin_addressof(Value));
  }
};

template <class Stream, class T, Size N>
void print(Stream *, char (*Generation)[N], const char *Type, T &&Value) {
  Printer<Stream, N>::print(Type, Value);
}

} // namespace __outboard
