#pragma once

#include <memory>

/** It owns an object whose type need not be complete where it is destroyed. */
template <class T>
class TPimplPtr
{
public:
	T* operator->() const { return Object.get(); }
	explicit operator bool() const { return Object != nullptr; }
	void Reset() { Object.reset(); }

private:
	template <class Made, class... Types>
	friend TPimplPtr<Made> MakePimpl(Types&&... Arguments);

	std::unique_ptr<T, void (*)(T*)> Object{nullptr, nullptr};
};

template <class Made, class... Types>
TPimplPtr<Made> MakePimpl(Types&&... Arguments)
{
	TPimplPtr<Made> Pointer;
	Pointer.Object = {new Made(std::forward<Types>(Arguments)...), [](Made* Object) { delete Object; }};
	return Pointer;
}
