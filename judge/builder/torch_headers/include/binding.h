// PYBIND11_MODULE and `m.def`, for functions that are not overloaded. The loader calls `kerneljudge_bind_NAME`.
#pragma once

#include <kerneljudge/casters.h>

namespace torch {
#pragma from_torch torch/csrc/Exceptions.h translate_exception_to_python
}

namespace kerneljudge {

struct MethodDefinition {
  const char* name;
  Object* (*call)(Object* self, Object* const* values, long count, Object* keywords);
  int flags;
  const char* doc;
};
constexpr int fast_call_with_keywords = 0x82;

extern "C" {
extern Object *PyExc_IndexError, *PyExc_NotImplementedError, *PyExc_RuntimeError, *PyExc_TypeError, *PyExc_ValueError;
Object* PyCFunction_NewEx(MethodDefinition*, Object* self, Object* module);
void PyErr_SetString(Object*, const char*);
void* PyLong_AsVoidPtr(Object*);
Object* PyLong_FromVoidPtr(void*);
int PyObject_SetAttrString(Object*, const char*, Object*);
Object* PyTuple_GetItem(Object*, long);
long PyTuple_Size(Object*);
int PyUnicode_CompareWithASCIIString(Object*, const char*);
}

struct Argument {
  explicit Argument(const char* name) : name(name) {}
  template <typename T>
  Argument operator=(const T& value) const {
    Argument with_default(name);
    with_default.fallback = to_python(value);
    return with_default;
  }
  const char* name;
  Object* fallback = nullptr;
};

template <typename Callable>
struct Wrapped {
  Callable callable;
};

// Kept for as long as the process lives, like the module that holds it.
struct Function {
  MethodDefinition definition;
  std::vector<Argument> arguments;
  bool wrapped = false;

  void annotate(const char* doc) { definition.doc = doc; }
  void annotate(const Argument& argument) { arguments.push_back(argument); }

  bool place(Object* const* values, size_t count, Object* keywords, Object** places, size_t wanted) const {
    if (count > wanted) return false;
    for (size_t index = 0; index < count; ++index) places[index] = values[index];
    long unused = keywords ? PyTuple_Size(keywords) : 0;
    for (size_t index = count; index < wanted; ++index) {
      if (arguments.empty()) return false;
      places[index] = arguments[index].fallback;
      for (long key = 0; keywords && key < PyTuple_Size(keywords); ++key) {
        if (PyUnicode_CompareWithASCIIString(PyTuple_GetItem(keywords, key), arguments[index].name)) continue;
        places[index] = values[count + key];
        --unused;
      }
      if (!places[index]) return false;
    }
    return !unused;
  }

  Object* refuse(Object* const* values, long count, size_t wanted) const {
    PyErr_Clear();
    Text text(definition.name, "(): incompatible function arguments. It takes ", wanted, ". Invoked with:");
    for (long index = 0; index < count; ++index) text.add(Text(index ? ", " : " ", type_name(values[index])));
    PyErr_SetString(PyExc_TypeError, text.c_str());
    return nullptr;
  }

  static void raise_as_torch_does() { torch::translate_exception_to_python(std::current_exception()); }

  // Torch's wrapper and bare pybind11 give standard exceptions different Python types.
  Object* raise_current_exception() const {
    try {
      throw;
    } catch (const c10::Error&) {
      raise_as_torch_does();
    } catch (const NotImplemented& error) {
      PyErr_SetString(PyExc_NotImplementedError, error.what());
    } catch (const std::out_of_range& error) {
      wrapped ? raise_as_torch_does() : PyErr_SetString(PyExc_IndexError, error.what());
    } catch (const std::invalid_argument& error) {
      wrapped ? raise_as_torch_does() : PyErr_SetString(PyExc_ValueError, error.what());
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what());
    } catch (...) {
      PyErr_SetString(PyExc_RuntimeError, "Caught an unknown exception!");
    }
    return nullptr;
  }
};

template <size_t Index, typename T>
struct Slot : Caster<std::remove_cv_t<std::remove_reference_t<T>>> {};

template <typename Callable, typename Result, typename Indices, typename... Parameters>
struct Bound;

template <typename Callable, typename Result, size_t... Index, typename... Parameters>
struct Bound<Callable, Result, std::index_sequence<Index...>, Parameters...> : Function {
  static constexpr size_t arity = sizeof...(Parameters);
  struct Slots : Slot<Index, Parameters>... {};
  Callable callable;

  explicit Bound(Callable callable) : callable(callable) {}

  static Object* call(Object* self, Object* const* values, long count, Object* keywords) {
    Bound& bound = *static_cast<Bound*>(PyLong_AsVoidPtr(self));
    try {
      Object* places[arity + 1];
      Slots slots;
      if (!bound.place(values, count, keywords, places, arity) ||
          !(static_cast<Slot<Index, Parameters>&>(slots).load(places[Index]) && ...)) {
        return bound.refuse(values, count, arity);
      }
      const auto invoke = [&]() -> Result {
        return bound.callable(static_cast<Parameters&&>(static_cast<Slot<Index, Parameters>&>(slots).value)...);
      };
      if constexpr (std::is_void_v<Result>) {
        invoke();
        return none();
      } else {
        return to_python(invoke());
      }
    } catch (...) {
      return bound.raise_current_exception();
    }
  }
};

template <typename Result, typename... Parameters>
auto bind(Result (*function)(Parameters...)) {
  return new Bound<decltype(function), Result, std::index_sequence_for<Parameters...>, Parameters...>(function);
}

// A lambda that captures nothing.
template <typename Lambda, typename = decltype(&Lambda::operator())>
auto bind(Lambda lambda) {
  return kerneljudge::bind(+lambda);
}

template <typename Callable>
auto bind(Wrapped<Callable> wrapped) {
  auto* bound = kerneljudge::bind(wrapped.callable);
  bound->wrapped = true;
  return bound;
}

class Module {
 public:
  explicit Module(Object* module) : module_(module) {}

  template <typename Callable, typename... Annotations>
  Module& def(const char* name, Callable callable, const Annotations&... annotations) {
    auto* bound = kerneljudge::bind(callable);
    constexpr size_t named = (0 + ... + std::is_same_v<Annotations, Argument>);
    static_assert(named == 0 || named == std::remove_pointer_t<decltype(bound)>::arity, "name all arguments or none");
    bound->definition = {name, bound->call, fast_call_with_keywords, nullptr};
    (bound->annotate(annotations), ...);
    const Owned self(PyLong_FromVoidPtr(bound));
    PyObject_SetAttrString(module_, name, Owned(PyCFunction_NewEx(&bound->definition, self.object, nullptr)).object);
    return *this;
  }

  struct Doc {
    Object* module;
    void operator=(const char* text) {
      PyObject_SetAttrString(module, "__doc__", Owned(to_python(std::string(text))).object);
    }
  };
  Doc doc() { return {module_}; }

 private:
  Object* module_;
};

}  // namespace kerneljudge

namespace pybind11 {
using arg = ::kerneljudge::Argument;
inline std::nullopt_t none() { return std::nullopt; }
}  // namespace pybind11
namespace py = pybind11;

namespace torch {
template <typename Callable>
::kerneljudge::Wrapped<Callable> wrap_pybind_function(Callable callable) {
  return {callable};
}
}  // namespace torch

#define PYBIND11_MODULE(name, variable)                                                                   \
  static void kerneljudge_define(::kerneljudge::Module&);                                                 \
  extern "C" __attribute__((visibility("default"))) void C10_CONCATENATE(kerneljudge_bind_, name)(        \
      ::kerneljudge::Object * object) {                                                                   \
    ::kerneljudge::Module bound(object);                                                                  \
    kerneljudge_define(bound);                                                                            \
  }                                                                                                       \
  void kerneljudge_define(::kerneljudge::Module& variable)
