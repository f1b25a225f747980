#pragma once

#include "CoreMinimal.h"

struct FPaths
{
	static FString Combine(const FString& A, const FString& B) { return FString::Printf(TEXT("%s/%s"), *A, *B); }
};
