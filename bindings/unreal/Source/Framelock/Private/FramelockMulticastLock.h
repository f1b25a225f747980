#pragma once

/**
 * Android drops broadcasts, and so searches of the LAN, unless the app holds a WifiManager.MulticastLock.
 * This holds one while it exists, which costs battery. On other systems it does nothing.
 */
class FFramelockMulticastLock
{
public:
	FFramelockMulticastLock() { SetHeld(true); }
	~FFramelockMulticastLock() { SetHeld(false); }
	FFramelockMulticastLock(const FFramelockMulticastLock&) = delete;
	FFramelockMulticastLock& operator=(const FFramelockMulticastLock&) = delete;

private:
	static void SetHeld(bool bHeld);
};
