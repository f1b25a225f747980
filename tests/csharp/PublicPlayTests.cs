using System;
using Framelock;

/// <summary>Listed rooms, quick play and logins, against <c>framelock serve</c> on loopback.</summary>
internal static class PublicPlayTests
{
    private static string server, serverWithLogins, tokenOfUser7;

    public static void Run(string open, string withLogins, string token)
    {
        (server, serverWithLogins, tokenOfUser7) = (open, withLogins, token);
        Expect.Pass(AListedRoomIsFoundAndJoinedByItsCode, QuickPlayBringsTwoTogether, ATokenAdmitsItsOwnUserOnly);
    }

    // The servers outlive a run, so each test has a game id that no earlier run's room has.
    private static string NewGameId() => $"C# {DateTime.UtcNow.Ticks}";

    private static Session OnTheServer(string gameId, Action<FramelockConfig> adjust = null)
    {
        var config = new FramelockConfig { InputSize = 2, BindAddress = "127.0.0.1:0", LanPort = 0, Pacing = Pacing.Tick };
        (config.ServerAddress, config.Topology, config.GameId) = (server, Topology.Server, gameId);
        // These only turn a hang into a failure.
        config.ConnectTimeoutMs = config.DisconnectTimeoutMs = 60_000;
        adjust?.Invoke(config);
        return new Session(config);
    }

    private static void ExpectTheSameMatch(params Session[] sessions)
    {
        const int Frames = 30;
        var played = new int[sessions.Length];
        var states = new uint[sessions.Length];
        void Tick(int index)
        {
            Session session = sessions[index];
            if (played[index] == Frames || session.TimeUntilTick != TimeSpan.Zero) return;
            session.PushLocalInput(session.LocalPlayer(), (ushort)(played[index] + index + 1));
            session.PollRemoteInput();
            if (session.StepFrame(out _) != Result.Ok) return;
            played[index]++;
            states[index] = (states[index] * 31 + session.FrameInput<ushort>(0)) * 31 + session.FrameInput<ushort>(1);
        }
        bool HaveBothPlayed()
        {
            Tick(0);
            Tick(1);
            return played[0] == Frames && played[1] == Frames;
        }
        Expect.Eventually(HaveBothPlayed, "the match is played");
        Expect.Equal(states[1], states[0]);
        Expect.Equal(sessions[1].GetRoomCode(), sessions[0].GetRoomCode());
    }

    private static void AListedRoomIsFoundAndJoinedByItsCode()
    {
        string gameId = NewGameId();
        using Session opener = OnTheServer(gameId, config => config.ListRoom = true), guest = OnTheServer(gameId);
        opener.AddLocalPlayer(0);
        opener.AddOpenSeat(1);
        opener.SetDescription("all wélcome");
        opener.OpenRoom();
        Expect.Eventually(() => opener.GetRoomCode() != null, "the room opens");

        // The room is listed a moment after it has its code.
        FramelockListing room = default;
        bool IsListed()
        {
            guest.SearchRooms();
            Expect.Eventually(() => !guest.IsListingPending(0), "the server answers");
            return guest.TryGetListing(0, out room) && room.FreeSeats == 1;
        }
        Expect.Eventually(IsListed, "the room is listed");
        Expect.Equal(room.Code, opener.GetRoomCode());
        Expect.Equal(room.Topology, Topology.Server);
        Expect.Equal(room.Description, "all wélcome");
        Expect.Equal(room.Address, "");
        guest.JoinRoom(room.Code);
        ExpectTheSameMatch(opener, guest);
    }

    private static void QuickPlayBringsTwoTogether()
    {
        string gameId = NewGameId();
        using Session first = OnTheServer(gameId), second = OnTheServer(gameId);
        first.QuickPlay();
        second.QuickPlay();
        ExpectTheSameMatch(first, second);
    }

    private static void ATokenAdmitsItsOwnUserOnly()
    {
        Session LogIn(ulong userId) => OnTheServer(NewGameId(), config =>
            (config.ServerAddress, config.LoginToken, config.UserId) = (serverWithLogins, tokenOfUser7, userId));
        using Session owner = LogIn(7), other = LogIn(8);
        owner.QuickPlay();
        other.QuickPlay();
        Expect.Eventually(() => owner.GetRoomCode() != null, "the token's owner gets a room");
        FramelockEnd end = default;
        Expect.Eventually(() => other.TryGetEnd(out end), "the other user is refused");
        Expect.Equal(end.Reason, EndReason.LoginRefused);
    }
}
