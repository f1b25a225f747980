// What the C++ examples of the manual take for granted; see examples.c.
#include <framelock.hpp>

#include <cstring>

#include "FramelockSubsystem.h"

extern bool hosting, quitting;

template <class Pad> void update(const Pad *) {}
int show(const char *text);
void draw(float fraction);
void chat(std::uint32_t peer, const framelock::Bytes &bytes), obey(std::uint32_t player, const framelock::Bytes &bytes);
void load_game(const framelock::Bytes &state), save_ticket(const framelock::Bytes &ticket);

struct AnyPad {
    template <class Pad> operator Pad() const { return {}; }
};
AnyPad read_pad(), read_new_presses();

int a_match() {
    //! docs/cpp.md 1
    Pad pads[2]{};
    //! docs/cpp.md 2
    return 0;
}

// The shape of the calls that the example makes on Steamworks.
struct SteamNetworkingIdentity {
    void SetSteamID64(uint64 id);
    uint64 GetSteamID64() const;
};

struct SteamNetworkingMessage_t {
    SteamNetworkingIdentity m_identityPeer;
    int64 m_usecTimeReceived;
    const void *GetData() const;
    uint32 GetSize() const;
    void Release();
};

struct Steam {
    int SendMessageToUser(const SteamNetworkingIdentity &to, const void *data, uint32 size, int flags, int channel);
    int ReceiveMessagesOnChannel(int channel, SteamNetworkingMessage_t **messages, int most);
    int64 GetLocalTimestamp();
};
Steam *SteamNetworkingMessages(), *SteamNetworkingUtils();
extern const int k_nSteamNetworkingSend_UnreliableNoNagle, k_nSteamNetworkingSend_AutoRestartBrokenSession;

//! docs/cpp.md 3
SteamTransport it_is_not_abstract;

struct AMatch {
    struct Instance {
        template <class Subsystem> Subsystem *GetSubsystem();
    };
    Instance *GetGameInstance();
    void Start(bool), GiveInput(), Begin(int64), Step(int32), PlayOnline(), Show(const FString &);
    void Browse(), AddToMenu(const struct FFramelockListing &), JoinPicked(const FFramelockListing &);
    void StartOrRejoin(), SaveTicket(const TArray<uint8> &), ShowMainMenu(), Serve(), ClearArena(int32);
    void TurnOnPrediction(), Rewind(), Predict(int32, bool);
    TArray<uint8> LoadTicket();

    UFramelockSubsystem *Net;
    FFramelockSettings Settings;
    uint8 Buttons, Stick;
    TArray<uint8> Pads[2];
    struct FSimulation {
        void Reset(int64), Update(const TArray<uint8> *);
    } Simulation, Shown;
    void PlayShortSounds(const FSimulation &);
};

//! docs/unreal.md 1
//! docs/unreal.md 2
//! docs/unreal.md 3
//! docs/unreal.md 4
//! docs/unreal.md 5
//! docs/unreal.md 6
