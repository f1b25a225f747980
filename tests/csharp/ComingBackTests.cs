using System;
using Framelock;

internal static class ComingBackTests
{
    public static void Run() => Expect.Pass(
        ACrashedPlayerComesBackFromASnapshot,
        ATicketIsRefusedWhileItsHolderPlays,
        UnderTheLeadersQuorumALateJoinerFindsTheHostPlayingAlone,
        OnePlayerPausesAndAnotherResumes,
        DoubleSpeedDoublesTheFramesInASecond,
        ASeekStartsFromTheNearestKeyFrame);

    private static void ACrashedPlayerComesBackFromASnapshot()
    {
        using var lobby = new Lobby(2, config => (config.AllowRejoin, config.Snapshots) = (true, true));
        Machine host = lobby.Host, guest = lobby.Join();
        Expect.That(guest.Session.GetTicket() == null, "there is no ticket in the lobby");
        lobby.PlayTo(300);
        Expect.That(guest.Saw(EventKind.NewTicket), "the ticket is announced");
        byte[] ticket = guest.Session.GetTicket();
        lobby.Crash(guest);
        lobby.Table.Run(1000);
        Expect.That(host.Session.IsStalled, "the host waits");

        Machine returner = lobby.Add(null);
        Expect.Throws<FramelockException>(() => returner.Session.Rejoin(ticket), "transport is external");
        Expect.Throws<FramelockException>(() => returner.Session.RejoinExternal(0, ticket.AsSpan(1)), "ticket");
        returner.Session.RejoinExternal(0, ticket);
        lobby.PlayTo(500);
        Expect.Equal((returner.Session.LocalPlayer(), returner.Loads.Count, host.First(EventKind.PeerJoined).Peer), (1, 1, 1));
        Expect.That(returner.Loads[0] >= 300, "the returner skips what the snapshot covers");
        Expect.Equal(returner.States[499], host.States[499]);
        Expect.Throws<FramelockException>(() => host.Session.GiveSnapshot(ticket));
    }

    private static void ATicketIsRefusedWhileItsHolderPlays()
    {
        using var lobby = new Lobby(2, config => config.AllowRejoin = true);
        Machine guest = lobby.Join();
        lobby.PlayTo(60);
        Machine secondCopy = lobby.Add(null);
        secondCopy.Session.RejoinExternal(0, guest.Session.GetTicket());
        lobby.Table.RunUntil(() => secondCopy.Session.State == SessionState.Ended, "the second copy is refused");
        secondCopy.Session.TryGetEnd(out FramelockEnd end);
        Expect.Equal((end.Denial, guest.Session.State), (Denial.TicketInUse, SessionState.Running));
    }

    private static void UnderTheLeadersQuorumALateJoinerFindsTheHostPlayingAlone()
    {
        using var lobby = new Lobby(2, config => (config.AllowLateJoin, config.Quorum) = (true, Quorum.Leader));
        lobby.Host.Session.AllowEmptySeats();
        lobby.PlayTo(120);
        Machine guest = lobby.Join();
        lobby.Table.RunUntil(() =>
        {
            if (guest.Session.IsBehind) guest.Step();
            return guest.States.Count >= 600 && lobby.Host.States.Count >= 600;
        }, "the guest catches up and plays");
        Expect.Equal((guest.States[599], guest.EmptySeats, guest.Session.GetStats().Leader), (lobby.Host.States[599], 0, 0));
    }

    private static void OnePlayerPausesAndAnotherResumes()
    {
        using var lobby = new Lobby(2, config => config.AllowPause = true);
        Machine host = lobby.Host, guest = lobby.Join();
        Expect.Equal(guest.Session.SetPaused(true), Result.NotReady);
        lobby.PlayTo(60);
        Expect.Equal(guest.Session.SetPaused(true), Result.Ok);
        lobby.Table.Run(2000);
        int frame = (int)host.First(EventKind.MatchPaused).Frame;
        Expect.Equal((host.States.Count, guest.States.Count, host.Session.GetStats().PausedBy), (frame, frame, 1));
        Expect.Equal(host.Session.SetPaused(false), Result.Ok);
        lobby.PlayTo(frame + 60);
        Expect.Equal((guest.Saw(EventKind.MatchResumed), guest.Session.GetStats().PausedBy), (true, Constants.Nobody));
        Expect.Throws<FramelockException>(() => host.Session.SetSpeed(50), "allow_speed");
    }

    private static void DoubleSpeedDoublesTheFramesInASecond()
    {
        using var lobby = new Lobby(2, config => config.AllowSpeed = true);
        Machine host = lobby.Host, guest = lobby.Join();
        lobby.PlayTo(60);
        Expect.Throws<FramelockException>(() => guest.Session.SetSpeed(Constants.MinSpeedPercent - 1));
        Expect.Equal(guest.Session.SetSpeed(200), Result.Ok);
        lobby.Table.Run(2000);
        int before = host.States.Count;
        lobby.Table.Run(1000);
        Expect.That(Math.Abs(host.States.Count - before - 120) <= 2, $"{host.States.Count - before} frames are about 120");
        Expect.Equal((host.Session.GetStats().SpeedPercent, host.First(EventKind.SpeedChanged).Value), (200u, 200u));
    }

    private static void ASeekStartsFromTheNearestKeyFrame()
    {
        using var lobby = new Lobby(2, config => (config.Snapshots, config.KeyFrameInterval) = (true, 100));
        Machine host = lobby.Host;
        host.Session.RecordToMemory(100_000);
        lobby.Join();
        lobby.PlayTo(350);
        Expect.Throws<FramelockException>(() => host.Session.Seek(0));
        host.Session.StopRecording();

        using Session replay = Session.OpenReplayMemory(host.Session.GetRecording(), new FramelockConfig { Snapshots = true });
        var viewer = new Machine(replay);
        Expect.Equal(replay.GetReplayInfo().KeyFrames, 3u);
        foreach (int target in new[] { 320, 150 })
        {
            replay.Seek((uint)target);
            for (int steps = 0; steps <= target % 100; steps++) viewer.Step();
            Expect.Equal((viewer.States.Count, viewer.States[target]), (target + 1, host.States[target]));
        }
        Expect.Equal(string.Join(" ", viewer.Loads), "300 100");
    }
}
