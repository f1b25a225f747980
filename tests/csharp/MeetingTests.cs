using System;
using Framelock;

/// <summary>Invites and searches, over UDP on loopback.</summary>
internal static class MeetingTests
{
    public static void Run() => Expect.Pass(
        AGuestAndASpectatorComeByInvite,
        ASearchByAddressListsTheGameAndLeadsIntoIt,
        ASearchThatNobodyAnswersSaysSo,
        MistakesLeaveTheSessionAsItWas);

    private static Session OnLoopback(Action<FramelockConfig> adjust)
    {
        var config = new FramelockConfig { InputSize = 2, BindAddress = "127.0.0.1:0", LanPort = 0, Pacing = Pacing.Tick };
        (config.ConnectTimeoutMs, config.DisconnectTimeoutMs) = (0, 0);
        adjust(config);
        return new Session(config);
    }

    private static Session Follower() => OnLoopback(config => config.FollowHost = true);

    // Its seats, rate and mode are none of the defaults, so a guest must follow them.
    private static Session Host(bool discoverable = false)
    {
        Session host = OnLoopback(config =>
        {
            (config.PlayerCount, config.TickRateNumerator, config.DelayMode) = (3, 120, DelayMode.Fixed);
            (config.MaxSpectators, config.Discoverable) = (1, discoverable);
        });
        host.AddLocalPlayer(0);
        host.AddOpenSeat(1);
        host.AddOpenSeat(2);
        return host;
    }

    private static string Awaited(Func<string> get)
    {
        Expect.Eventually(() => get() != null, "the text comes");
        return get();
    }

    private static void ExpectTheSameMatch(params Session[] sessions)
    {
        Machine[] machines = Array.ConvertAll(sessions, session => new Machine(session));
        Expect.Eventually(() =>
        {
            Array.ForEach(machines, machine => machine.Turn());
            return Array.TrueForAll(machines, machine => machine.States.Count > 20);
        }, "all step");
        foreach (Machine machine in machines)
        {
            FramelockStats stats = machine.Session.GetStats();
            Expect.Equal(machine.States[20], machines[0].States[20]);
            Expect.Equal((machine.Session.PlayerCount, stats.TickRateNumerator, stats.DelayMode), (3, 120u, DelayMode.Fixed));
        }
    }

    private static void AGuestAndASpectatorComeByInvite()
    {
        using Session host = Host(), guest = Follower(), watcher = Follower();
        host.OpenInvites();
        string invite = Awaited(host.GetInvite), toWatch = Awaited(host.GetSpectatorInvite);
        Expect.Equal(guest.PlayerCount, 2);
        Expect.Throws<FramelockException>(() => guest.JoinInvite(toWatch), "for watching");
        guest.JoinInvite($"> come and play: “{invite}”", seats: 2);
        string reply = Awaited(guest.GetInvite);
        Expect.Throws<FramelockException>(() => host.AcceptReply(invite), "a host's invite");
        Expect.Throws<FramelockException>(() => watcher.SpectateInvite(reply), "reply");
        host.AcceptReply(reply);
        watcher.SpectateInvite(toWatch);
        ExpectTheSameMatch(host, guest, watcher);
        Expect.Equal((guest.GetPlayerStats(0).Relayed, guest.GetPlayerStats(0).Nat), (false, NatKind.Unknown));
    }

    private static void ASearchByAddressListsTheGameAndLeadsIntoIt()
    {
        using Session host = Host(discoverable: true), guest = Follower();
        host.SetDescription("Café, first to 3");
        host.Connect();
        string address = $"127.0.0.1:{host.LocalPort}";
        guest.Search(address);
        Expect.Eventually(() => !guest.IsSearching, "the search ends");
        Expect.That(guest.TryGetListing(0, out FramelockListing found) && !guest.TryGetListing(1, out _), "one game is found");
        Expect.Equal((found.Address, found.Description, found.Compatible), (address, "Café, first to 3", true));
        Expect.Equal((found.PlayerCount, found.FreeSeats, found.DelayMode), (3u, 2u, DelayMode.Fixed));

        long GarbageFromAsking()
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            _ = (guest.IsSearching, guest.TryGetListing(0, out _), guest.PlayerCount);
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
        GarbageFromAsking();
        Expect.Equal(GarbageFromAsking(), 0L);

        guest.Join(found.Address, (int)found.FreeSeats);
        ExpectTheSameMatch(host, guest);
    }

    private static void ASearchThatNobodyAnswersSaysSo()
    {
        using Session hidden = Host(), guest = OnLoopback(config => config.ConnectTimeoutMs = 100);
        hidden.Connect();
        guest.Search($"127.0.0.1:{hidden.LocalPort}");
        FramelockEvent told = default;
        Expect.Eventually(() => guest.TryPollEvent(out told), "an event comes");
        Expect.Equal((told.Kind, (EndReason)told.Value), (EventKind.SearchFailed, EndReason.NoAnswer));
        Expect.That(!guest.IsSearching && !guest.TryGetListing(0, out _), "nothing is found");
    }

    private static void MistakesLeaveTheSessionAsItWas()
    {
        Expect.Throws<FramelockException>(() => OnLoopback(config => config.ServerAddress = "127.0.0.1:7#short"), "key");
        Expect.Throws<FramelockException>(() => OnLoopback(config => config.RelayAddress = "no login"), "user:password");
        using Session host = Host(), guest = Follower();
        Expect.Throws<FramelockException>(host.OpenRoom, "server_address");
        Expect.Throws<FramelockException>(guest.OpenInvites, "seat 0");
        Expect.Throws<FramelockException>(() => host.GetRoomCode(), "no room");
        Expect.Throws<FramelockException>(() => host.GetSpectatorCode(), "no room");
        Expect.Throws<FramelockException>(() => host.GetInvite(), "no such invite");
        Expect.Throws<FramelockException>(() => guest.GetSpectatorInvite(), "no such invite");
        Expect.Throws<FramelockException>(() => host.SetDescription(new string('é', 64)), "127");
        Expect.Throws<FramelockException>(() => guest.JoinRoom("K7QM"), "eight letters");
        Expect.Throws<FramelockException>(() => guest.JoinRoom("Ｋ７ＱＭ 2xpd"), "server_address");
        Expect.Throws<FramelockException>(() => guest.SpectateRoom(null), "NULL");
        Expect.Throws<FramelockException>(() => guest.JoinInvite("hello \ud800"), "invite");
        Expect.Throws<FramelockException>(() => guest.Search(), "lan_port");
        Expect.Throws<FramelockException>(() => guest.TryGetListing(0, out _), "search first");
        Expect.Equal((guest.IsSearching, guest.State, host.State), (false, SessionState.Created, SessionState.Created));
    }
}
