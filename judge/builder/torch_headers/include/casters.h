// Values between Python and C++, by pybind11's rules.
#pragma once

#include <kerneljudge/tensor.h>

using PyObject = struct _object;
using PyTypeObject = struct _typeobject;
#pragma from_torch torch/csrc/autograd/python_variable.h THPVariable_Wrap

namespace kerneljudge {

using Object = ::PyObject;

// From CPython's stable ABI, so that a build needs no Python.h.
extern "C" {
extern Object _Py_NoneStruct, PyFloat_Type, PyLong_Type, PyList_Type, PyTuple_Type, PyUnicode_Type, PyBytes_Type;
void Py_IncRef(Object*);
void Py_DecRef(Object*);
Object* PyBool_FromLong(long);
int PyBytes_AsStringAndSize(Object*, char**, long*);
void PyErr_Clear();
Object* PyErr_Occurred();
double PyFloat_AsDouble(Object*);
Object* PyFloat_FromDouble(double);
int PyList_Append(Object*, Object*);
Object* PyList_AsTuple(Object*);
Object* PyList_GetItem(Object*, long);
Object* PyList_New(long);
long PyList_Size(Object*);
long long PyLong_AsLongLong(Object*);
unsigned long long PyLong_AsUnsignedLongLong(Object*);
Object* PyLong_FromLongLong(long long);
Object* PyLong_FromUnsignedLongLong(unsigned long long);
int PyNumber_Check(Object*);
Object* PyNumber_Long(Object*);
Object* PyObject_GetAttrString(Object*, const char*);
int PyObject_HasAttrString(Object*, const char*);
int PyObject_IsInstance(Object*, Object*);
int PyObject_IsTrue(Object*);
Object* PyObject_Type(Object*);
int PySequence_Check(Object*);
Object* PySequence_List(Object*);
const char* PyUnicode_AsUTF8AndSize(Object*, long*);
Object* PyUnicode_FromStringAndSize(const char*, long);
}

// A method of pybind11's caster, whose one field is the tensor. thin.py checks its declaration with the layouts.
bool load_tensor(at::Tensor* target, Object* source, bool convert) asm(
    "_ZN8pybind116detail11type_casterIN2at6TensorEvE4loadENS_6handleEb");

// Owns one reference.
struct Owned {
  explicit Owned(Object* object) : object(object) {}
  Owned(const Owned&) = delete;
  ~Owned() { Py_DecRef(object); }
  Object* object;
};

inline bool is(Object* object, Object* type) { return PyObject_IsInstance(object, type) > 0; }
inline Object* none() {
  Py_IncRef(&_Py_NoneStruct);
  return &_Py_NoneStruct;
}

inline Text type_name(Object* object) {
  const Owned type(PyObject_Type(object)), name(PyObject_GetAttrString(type.object, "__name__"));
  return Text(PyUnicode_AsUTF8AndSize(name.object, nullptr));
}

inline bool holds_items(Object* object) {
  if (PySequence_Check(object)) return !is(object, &PyUnicode_Type) && !is(object, &PyBytes_Type);
  const Text name(" ", type_name(object), " ");
  return strstr(" generator set frozenset dict_keys dict_values dict_items map zip ", name.c_str());
}

// `load` may leave a Python error set when it gives false. `cast` gives a new reference.
template <typename T, typename = void>
struct Caster;

template <typename T>
Object* to_python(const T& value) {
  return Caster<T>::cast(value);
}

template <>
struct Caster<at::Tensor> {
  at::Tensor value;
  bool load(Object* source) { return load_tensor(&value, source, true); }
  static Object* cast(const at::Tensor& tensor) { return THPVariable_Wrap(tensor); }
};

template <>
struct Caster<bool> {
  bool value;
  bool load(Object* source) {
    const int truth = PyObject_HasAttrString(source, "__bool__") ? PyObject_IsTrue(source) : -1;
    value = truth;
    return truth >= 0;
  }
  static Object* cast(bool truth) { return PyBool_FromLong(truth); }
};

template <typename T>
struct Caster<T, std::enable_if_t<std::is_integral_v<T> && (sizeof(T) > 1)>> {
  T value;
  bool load(Object* source) {
    if (is(source, &PyFloat_Type) || !PyNumber_Check(source)) return false;
    const Owned number(PyNumber_Long(source));
    if (!number.object) return false;
    std::conditional_t<std::is_signed_v<T>, long long, unsigned long long> wide =
        std::is_signed_v<T> ? PyLong_AsLongLong(number.object) : PyLong_AsUnsignedLongLong(number.object);
    value = T(wide);
    return !PyErr_Occurred() && value == wide;
  }
  static Object* cast(T number) {
    return std::is_signed_v<T> ? PyLong_FromLongLong(number) : PyLong_FromUnsignedLongLong(number);
  }
};

template <typename T>
struct Caster<T, std::enable_if_t<std::is_floating_point_v<T>>> {
  T value;
  bool load(Object* source) {
    value = T(PyFloat_AsDouble(source));
    return !PyErr_Occurred();
  }
  static Object* cast(T number) { return PyFloat_FromDouble(number); }
};

template <>
struct Caster<std::string> {
  std::string value;
  bool load(Object* source) {
    char* bytes = nullptr;
    long size = 0;
    if (is(source, &PyBytes_Type)) PyBytes_AsStringAndSize(source, &bytes, &size);
    const char* text = bytes ? bytes : PyUnicode_AsUTF8AndSize(source, &size);
    if (text) value.assign(text, size);
    return text;
  }
  static Object* cast(const std::string& text) { return PyUnicode_FromStringAndSize(text.data(), text.size()); }
};

template <>
struct Caster<std::nullopt_t> {
  static Object* cast(std::nullopt_t) { return none(); }
};

template <typename T>
struct Caster<std::optional<T>> {
  std::optional<T> value;
  Caster<T> inner;
  bool load(Object* source) {
    if (source == &_Py_NoneStruct) return true;
    if (!inner.load(source)) return false;
    value = std::move(inner.value);
    return true;
  }
  static Object* cast(const std::optional<T>& maybe) { return maybe ? to_python(*maybe) : none(); }
};

template <typename T>
struct Caster<std::vector<T>> {
  static_assert(!std::is_same_v<T, c10::IntArrayRef>, "the items would outlive what they point to");
  std::vector<T> value;
  bool load(Object* source) {
    if (!holds_items(source)) return false;
    const Owned items(PySequence_List(source));
    for (long index = 0; items.object && index < PyList_Size(items.object); ++index) {
      Caster<T> item;
      if (!item.load(PyList_GetItem(items.object, index))) return false;
      value.push_back(std::move(item.value));
    }
    return items.object;
  }
  static Object* cast(const std::vector<T>& items) {
    Object* list = PyList_New(0);
    for (const T& item : items) PyList_Append(list, Owned(to_python(item)).object);
    return list;
  }
};

template <>
struct Caster<c10::IntArrayRef> {
  c10::IntArrayRef value;
  std::vector<int64_t> numbers;
  bool load(Object* source) {
    if (!is(source, &PyList_Type) && !is(source, &PyTuple_Type)) return false;
    const Owned items(PySequence_List(source));
    for (long index = 0; index < PyList_Size(items.object); ++index) {
      Object* item = PyList_GetItem(items.object, index);
      Caster<at::Tensor> tensor;
      Caster<int64_t> number;
      if (tensor.load(item)) {
        numbers.push_back(tensor.value.item<int64_t>());
      } else if (is(item, &PyLong_Type) && number.load(item)) {
        numbers.push_back(number.value);
      } else {
        return false;
      }
    }
    value = c10::IntArrayRef(numbers);
    return true;
  }
};

template <typename... Items>
struct Caster<std::tuple<Items...>> {
  static Object* cast(const std::tuple<Items...>& items) {
    const Owned list(PyList_New(0));
    std::apply([&](const auto&... item) { (PyList_Append(list.object, Owned(to_python(item)).object), ...); }, items);
    return PyList_AsTuple(list.object);
  }
};

}  // namespace kerneljudge
