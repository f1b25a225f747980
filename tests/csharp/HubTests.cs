using Framelock;

internal static class HubTests
{
    public static void Run() => Expect.Pass(
        ACrashedGuestHasStandInsWhileTheOthersPlayOn,
        AGuestOfAnotherTopologyIsRefused);

    private static void ACrashedGuestHasStandInsWhileTheOthersPlayOn()
    {
        const int lastSeat = Constants.MaxHubPlayers - 1;
        using var lobby = new Lobby(Constants.MaxHubPlayers, config => config.Topology = Topology.Hub);
        Machine hub = lobby.Host, guest = lobby.Join(seats: lastSeat - 1), crashed = lobby.Join();
        lobby.PlayTo(60);
        lobby.Crash(crashed);
        uint stalls = guest.Session.GetStats().Stalls;
        lobby.PlayTo(180);
        Expect.Equal((guest.States[179], guest.Session.GetStats().Stalls), (hub.States[179], stalls));
        int age = guest.Session.InputAge((uint)guest.States.Count - 1, lastSeat);
        Expect.That(age > 100 && guest.Session.GetPlayerStats(lastSeat).StandInFrames >= (ulong)age, "the stand-ins are counted");

        hub.Session.Leave();
        lobby.Table.RunUntil(() => guest.Session.State == SessionState.Ended, "the match ends with its hub");
        guest.Session.TryGetEnd(out FramelockEnd end);
        Expect.Equal(end.Reason, EndReason.HubLeft);
    }

    private static void AGuestOfAnotherTopologyIsRefused()
    {
        using var lobby = new Lobby(2, config => config.Topology = Topology.Hub);
        Machine guest = lobby.Add(config => config.Topology = Topology.Mesh);
        guest.Session.JoinExternal(0, 1);
        lobby.Table.RunUntil(() => guest.Session.State == SessionState.Ended, "the guest is refused");
        guest.Session.TryGetEnd(out FramelockEnd end);
        Expect.Equal(end.Mismatch, MismatchKind.Topology);
    }
}
