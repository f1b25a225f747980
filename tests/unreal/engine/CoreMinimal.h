// This folder stands in for the parts of Unreal that the plugin uses. Text is wide, as in the
// engine, so that a missing conversion does not compile; only ASCII converts correctly.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cwchar>
#include <functional>
#include <string>
#include <vector>

using uint8 = std::uint8_t;
using int32 = std::int32_t;
using uint32 = std::uint32_t;
using int64 = long long;
using uint64 = unsigned long long;
using TCHAR = wchar_t;

// So that the plugin's code for Android is run too. It has none for other platforms.
#define PLATFORM_ANDROID 1
#define MAX_int32 INT32_MAX
#define TEXT(Literal) L##Literal
#define MoveTemp std::move
#define THIRD_PARTY_INCLUDES_START
#define THIRD_PARTY_INCLUDES_END
#define FRAMELOCK_API
#define UCLASS(...)
#define USTRUCT(...)
#define UENUM(...)
#define UPROPERTY(...)
#define UFUNCTION(...)
#define GENERATED_BODY()

template <class Signature>
using TFunction = std::function<Signature>;
template <class Signature>
using TFunctionRef = const std::function<Signature>&;

struct FMath
{
	template <class T>
	static T Min(T A, T B) { return A < B ? A : B; }
};

class UObject
{
public:
	virtual ~UObject() = default;
};

template <class T>
class TArray
{
public:
	TArray() = default;
	TArray(std::initializer_list<T> List) : Items(List) {}
	TArray(const T* First, int32 Count) : Items(First, First + Count) {}
	bool operator==(const TArray& Other) const { return Items == Other.Items; }
	int32 Num() const { return static_cast<int32>(Items.size()); }
	void Add(T Item) { Items.push_back(std::move(Item)); }
	void Init(const T& Item, int32 Count) { Items.assign(static_cast<size_t>(Count), Item); }
	void Reset() { Items.clear(); }
	T* GetData() { return Items.data(); }
	const T* GetData() const { return Items.data(); }
	T& operator[](int32 Index) { return Items.at(static_cast<size_t>(Index)); }
	const T& operator[](int32 Index) const { return Items.at(static_cast<size_t>(Index)); }
	auto begin() { return Items.begin(); }
	auto end() { return Items.end(); }
	auto begin() const { return Items.begin(); }
	auto end() const { return Items.end(); }

private:
	std::vector<T> Items;
};

class FString
{
public:
	FString(const TCHAR* Start = L"") : Text(Start) {}
	const TCHAR* operator*() const { return Text.c_str(); }
	bool operator==(const FString& Other) const { return Text == Other.Text; }
	bool IsEmpty() const { return Text.empty(); }
	bool Contains(const TCHAR* Part) const { return Text.find(Part) != Text.npos; }

	template <class... Types>
	static FString Printf(std::wstring Format, Types... Arguments)
	{
		for (size_t At = 0; (At = Format.find(L"%s", At)) != Format.npos;) Format.replace(At, 2, L"%ls");
		TCHAR Buffer[4096];
		std::swprintf(Buffer, std::size(Buffer), Format.c_str(), Arguments...);
		return Buffer;
	}

private:
	std::wstring Text;
};

template <class From, class To>
class TStringConversion
{
public:
	explicit TStringConversion(const From* Source)
	{
		while (*Source != 0) Text += static_cast<To>(*Source++);
	}
	const To* Get() const { return Text.c_str(); }

private:
	std::basic_string<To> Text;
};
using FTCHARToUTF8 = TStringConversion<TCHAR, char>;
#define TCHAR_TO_UTF8(Source) FTCHARToUTF8(Source).Get()
#define UTF8_TO_TCHAR(Source) TStringConversion<char, TCHAR>(Source).Get()

#define DECLARE_LOG_CATEGORY_EXTERN(Name, ...) extern const char* const Name
#define DEFINE_LOG_CATEGORY(Name) const char* const Name = #Name
#define UE_LOG(Category, Verbosity, ...) \
	std::printf("%s: %s: %ls\n", Category, #Verbosity, *FString::Printf(__VA_ARGS__))

template <class... Types>
struct TDynamicDelegate
{
	void Broadcast(Types... Arguments) const
	{
		if (Handler) Handler(Arguments...);
	}
	bool IsBound() const { return Handler != nullptr; }
	/** There is no AddDynamic: it would add a handler again for each session, and step every frame twice. */
	template <class Object>
	void AddUniqueDynamic(Object* Target, void (Object::*Method)(Types...))
	{
		Handler = [=](Types... Arguments) { (Target->*Method)(Arguments...); };
	}
	/** The tests bind lambdas, which the engine's delegates cannot. */
	std::function<void(Types...)> Handler;
};
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define DECLARE_DYNAMIC_MULTICAST_DELEGATE(Name) using Name = TDynamicDelegate<>
#define DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(Name, A, NameA) using Name = TDynamicDelegate<A>
#define DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(Name, A, NameA, B, NameB) using Name = TDynamicDelegate<A, B>
#define DECLARE_DYNAMIC_MULTICAST_DELEGATE_ThreeParams(Name, A, NameA, B, NameB, C, NameC) using Name = TDynamicDelegate<A, B, C>
// NOLINTEND(bugprone-macro-parentheses)
