/*===- _native.c - What ctypes can't do for the package -------------------===*/
/**
 * \file
 * The package reaches liboutboard through ctypes, but for three things. A call
 * through ctypes would cost more than the round trip to the executor. A signal
 * handler's exception can't leave a ctypes callback. And a finalizer that is
 * written in Python may run while another one can still use its handle.
 */

// NOLINTNEXTLINE(readability-identifier-naming)
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <outboard-c/Outboard.h>

#include <float.h>
#include <math.h>
#include <unistd.h>

/** See _native.pyi for what Python sees of this file. */
static PyObject *Interruptions;
static bool IsExiting;
/** A destructor has no way to raise, so signals wait until it is done. */
static _Thread_local bool IsFreeing;

/*===- Handles ------------------------------------------------------------===*/

static void freeHandle(PyObject *Capsule) {
  /* Python has by now stopped any callback that this would wait for. */
  if (IsExiting)
    return;
  void *Handle = PyCapsule_GetPointer(Capsule, NULL);
  void (*Free)(void *) = (void (*)(void *))PyCapsule_GetContext(Capsule);
  PyThreadState *Thread = PyEval_SaveThread();
  IsFreeing = true;
  Free(Handle);
  IsFreeing = false;
  PyEval_RestoreThread(Thread);
}

static PyObject *own(PyObject *Module, PyObject *Arguments) {
  unsigned long long Handle = 0, Free = 0;
  if (!PyArg_ParseTuple(Arguments, "KK", &Handle, &Free))
    return NULL;
  PyObject *Capsule = PyCapsule_New((void *)Handle, NULL, freeHandle);
  if (Capsule)
    PyCapsule_SetContext(Capsule, (void *)Free);
  return Capsule;
}

static PyObject *stopFreeing(PyObject *Module, PyObject *Unused) {
  IsExiting = true;
  Py_RETURN_NONE;
}

/*===- Signals ------------------------------------------------------------===*/

/** True if one has raised. */
static bool runSignalHandlers(void) {
  if (PyErr_CheckSignals() == 0)
    return false;
  PyObject *Type, *Value, *Traceback;
  PyErr_Fetch(&Type, &Value, &Traceback);
  PyErr_NormalizeException(&Type, &Value, &Traceback);
  if (Traceback)
    PyException_SetTraceback(Value, Traceback);
  PyList_Append(Interruptions, Value);
  Py_XDECREF(Type);
  Py_XDECREF(Value);
  Py_XDECREF(Traceback);
  return true;
}

static bool checkSignals(void *Unused) {
  /* No other thread runs Python's handlers. */
  if (IsFreeing || gettid() != getpid())
    return false;
  PyGILState_STATE Held = PyGILState_Ensure();
  bool HasRaised = runSignalHandlers();
  PyGILState_Release(Held);
  return HasRaised;
}

/*===- Calls --------------------------------------------------------------===*/

/** Its subclass keeps all three alive. */
typedef struct {
  PyObject Base;
  const outboard_function *Function;
  const outboard_type *Type;
  PyObject *Callbacks;
} Caller;

/** An integer of any size starts at its first byte, on every target. */
typedef union {
  long long Integer;
  double Double;
  float Float;
} Scalar;

/** What an outboard_argument points into. */
typedef struct {
  Scalar Value;
  Py_buffer View;
} Storage;

static bool isInteger(const outboard_type *Type) {
  return (Type->kind == OUTBOARD_TYPE_SIGNED ||
          Type->kind == OUTBOARD_TYPE_UNSIGNED) &&
         Type->size <= sizeof(long long);
}

static bool isFloating(const outboard_type *Type) {
  return Type->kind == OUTBOARD_TYPE_FLOATING && Type->size <= sizeof(double);
}

/** Takes an int or a float that plainly fits. The rest is left to Python. */
static bool packScalar(const outboard_type *Type, PyObject *Given, Scalar *To) {
  if (isFloating(Type) && PyFloat_CheckExact(Given)) {
    double Value = To->Double = PyFloat_AsDouble(Given);
    if (Type->size == sizeof(float) && fabs(Value) <= FLT_MAX)
      To->Float = (float)Value;
    return Type->size == sizeof(double) || fabs(Value) <= FLT_MAX;
  }
  if (!isInteger(Type) || !PyLong_CheckExact(Given))
    return false;
  int Overflow = 0;
  To->Integer = PyLong_AsLongLongAndOverflow(Given, &Overflow);
  long long Largest = LLONG_MAX >> (64 - 8 * Type->size);
  long long Least = Type->kind == OUTBOARD_TYPE_SIGNED ? -Largest - 1 : 0;
  return !Overflow && Least <= To->Integer && To->Integer <= Largest;
}

/** \p From must have been zero before the call. */
static PyObject *unpackScalar(const outboard_type *Type, Scalar From) {
  if (isFloating(Type))
    return PyFloat_FromDouble(Type->size == sizeof(float) ? From.Float
                                                          : From.Double);
  unsigned long long Bits = From.Integer;
  if (Type->kind == OUTBOARD_TYPE_UNSIGNED)
    return PyLong_FromUnsignedLongLong(Bits);
  unsigned long long Sign = 1ULL << (8 * Type->size - 1);
  return PyLong_FromLongLong((long long)((Bits ^ Sign) - Sign));
}

static bool pack(Caller *Self, Py_ssize_t Index, PyObject *Given,
                 Storage *Place, outboard_argument *To) {
  const outboard_type *Type = Self->Type->members[Index];
  Place->View.obj = NULL;
  *To = (outboard_argument){OUTBOARD_VALUE, &Place->Value, Type->size};
  if (packScalar(Type, Given, &Place->Value))
    return true;

  PyObject *Packed =
      PyObject_CallMethod(&Self->Base, "_pack", "nO", Index, Given);
  int Passing = 0;
  bool IsPacked =
      Packed && PyArg_ParseTuple(Packed, "iy*", &Passing, &Place->View);
  Py_XDECREF(Packed);
  if (IsPacked)
    *To = (outboard_argument){Passing, Place->View.buf, Place->View.len};
  return IsPacked;
}

static bool callAndCheck(Caller *Self, PyObject *Given,
                         const outboard_argument *Arguments, void *Result,
                         double Timeout) {
  PyObject *Call =
      PyList_Size(Self->Callbacks)
          ? PyObject_CallMethod(&Self->Base, "_begin", "(O)", Given)
          : Py_NewRef(Py_None);
  if (!Call)
    return false;
  PyThreadState *Thread = PyEval_SaveThread();
  outboard_error *Error =
      outboard_call(Self->Function, Arguments, Self->Type->member_count, Result,
                    Self->Type->target->size, Timeout);
  PyEval_RestoreThread(Thread);

  PyObject *Checked = Call;
  if (Error || Call != Py_None || PyList_Size(Interruptions)) {
    /* Or a handler would raise as _check begins, before it has tidied up. */
    runSignalHandlers();
    Checked = PyObject_CallMethod(&Self->Base, "_check", "KN",
                                  (unsigned long long)Error, Call);
  }
  Py_XDECREF(Checked);
  return Checked != NULL;
}

static PyObject *callPacked(Caller *Self, PyObject *Given,
                            const outboard_argument *Arguments,
                            double Timeout) {
  const outboard_type *Type = Self->Type->target;
  Scalar Value = {0};
  PyObject *Bytes = NULL;
  if (Type->size && !isInteger(Type) && !isFloating(Type)) {
    Bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)Type->size);
    if (!Bytes)
      return NULL;
  }
  void *Place = Bytes ? PyBytes_AsString(Bytes) : (void *)&Value;

  if (!callAndCheck(Self, Given, Arguments, Type->size ? Place : NULL,
                    Timeout)) {
    Py_XDECREF(Bytes);
    return NULL;
  }
  if (Bytes)
    return PyObject_CallMethod(&Self->Base, "_unpack", "N", Bytes);
  return Type->size ? unpackScalar(Type, Value) : Py_NewRef(Py_None);
}

static PyObject *call(PyObject *Object, PyObject *Given, PyObject *Keywords) {
  Caller *Self = (Caller *)Object;
  if (!Self->Type)
    return PyErr_Format(PyExc_TypeError, "the function was never initialized");
  Py_ssize_t Count = PyTuple_Size(Given);
  double Timeout = OUTBOARD_NO_TIMEOUT;
  if (Keywords || (size_t)Count != Self->Type->member_count) {
    PyObject *Seconds = PyObject_CallMethod(Object, "_timeout", "nO", Count,
                                            Keywords ? Keywords : Py_None);
    if (!Seconds)
      return NULL;
    Timeout = PyFloat_AsDouble(Seconds);
    Py_DECREF(Seconds);
  }

  /* A signature has at most 1,024 parameters. */
  outboard_argument Arguments[Count + 1];
  Storage Places[Count + 1];
  Py_ssize_t Packed = 0;
  while (Packed != Count && pack(Self, Packed, PyTuple_GetItem(Given, Packed),
                                 &Places[Packed], &Arguments[Packed]))
    ++Packed;
  PyObject *Result =
      Packed == Count ? callPacked(Self, Given, Arguments, Timeout) : NULL;
  for (Py_ssize_t I = 0; I != Packed; ++I)
    PyBuffer_Release(&Places[I].View);
  return Result;
}

static int initCaller(PyObject *Self, PyObject *Arguments, PyObject *Keywords) {
  unsigned long long Function = 0, Type = 0;
  if (!PyArg_ParseTuple(Arguments, "KKO!", &Function, &Type, &PyList_Type,
                        &((Caller *)Self)->Callbacks))
    return -1;
  ((Caller *)Self)->Function = (const outboard_function *)Function;
  ((Caller *)Self)->Type = (const outboard_type *)Type;
  return 0;
}

/*===- The module ---------------------------------------------------------===*/

/** Takes over the reference, which may be null after an error. */
static bool add(PyObject *Module, const char *Name, PyObject *Value) {
  bool IsAdded = PyModule_AddObjectRef(Module, Name, Value) == 0;
  Py_XDECREF(Value);
  return IsAdded;
}

PyMODINIT_FUNC PyInit__native(void) {
  static PyType_Slot Slots[] = {
      {Py_tp_call, (void *)call}, {Py_tp_init, (void *)initCaller}, {0, NULL}};
  static PyType_Spec Spec = {"outboard._native.Caller", sizeof(Caller), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, Slots};
  static PyMethodDef Functions[] = {
      {"own", own, METH_VARARGS, NULL},
      {"stop_freeing", stopFreeing, METH_NOARGS, NULL},
      {NULL, NULL, 0, NULL}};
  static PyModuleDef Definition = {PyModuleDef_HEAD_INIT,
                                   .m_name = "outboard._native", .m_size = -1,
                                   .m_methods = Functions};

  PyObject *Module = PyModule_Create(&Definition);
  Interruptions = PyList_New(0);
  if (Module && add(Module, "interruptions", Py_XNewRef(Interruptions)) &&
      add(Module, "Caller", PyType_FromSpec(&Spec)) &&
      add(Module, "CHECK_SIGNALS", PyLong_FromVoidPtr((void *)checkSignals)))
    return Module;
  Py_XDECREF(Module);
  return NULL;
}
