#pragma once

#include "CoreMinimal.h"

inline const FString GGameIni(TEXT("Game"));
