#pragma once

struct FPlatformTime
{
	static double Seconds() { return Now; }
	/** Moves only when a test moves it. */
	static inline double Now = 0;
};
