using System;
using System.Collections.Concurrent;
using System.Linq;
using Framelock;

internal static class ComingBackTests
{
    public static void Run() => Expect.Pass(
        ACrashedPlayerStepsTheWholeMatchToComeBack,
        APredictingPlayerComesBackToARoomFromASnapshot,
        ATicketWorksOverATransport,
        ALateJoinerGetsTheStateDuringAPause,
        ADesyncIsRepairedWithOrWithoutPrediction,
        SnapshotsWithNoHandlerSayWhatIsMissing);

    private static void AllowRejoin(FramelockSettings settings) => settings.AllowRejoin = true;

    private static void ExpectToPlay(Machine joiner, Machine host, int seat)
    {
        joiner.Pad = () => 200;
        host.Runner.FrameStepped += frame => joiner.Pad = host.Session.FrameInput<byte>(seat) == 200 ? () => 201 : joiner.Pad;
        Engine.RunUntil(() => joiner.Pad() == 201 && !joiner.Session.GetStats().Joining, "its pad counts");
        Machine.ExpectOneMatch(host, joiner);
    }

    private static void ACrashedPlayerStepsTheWholeMatchToComeBack()
    {
        Machine host = new Machine(AllowRejoin), guest = new Machine(AllowRejoin), returner = new Machine(AllowRejoin);
        host.Runner.HostLobby<byte>(0, playerCount: 3, localPlayers: 2);
        guest.Runner.JoinLobby<byte>(host.Address, playerCount: 3);
        Engine.RunUntil(() => guest.Frame > 100 && guest.Ticket != null, "the match is under way");
        guest.Crash();
        Expect.Throws<FramelockException>(() => returner.Runner.Rejoin<byte>(guest.Ticket.Skip(1).ToArray()), "ticket");
        returner.Runner.Rejoin<byte>(guest.Ticket);
        ExpectToPlay(returner, host, seat: 2);
        Expect.Equal((returner.Steps, returner.Loads, returner.Beginnings), (returner.Frame + 1, 0, 1));
        Expect.That(!returner.Ticket.SequenceEqual(guest.Ticket), "it has a ticket for the next crash");
        Engine.UnloadScene();
    }

    private static void APredictingPlayerComesBackToARoomFromASnapshot()
    {
        static void Adjust(FramelockSettings settings) =>
            (settings.AllowRejoin, settings.Snapshots, settings.PredictionFrames, settings.ServerAddress) = (true, true, 8, Program.Server);
        Machine host = new Machine(Adjust), guest = new Machine(Adjust), returner = new Machine(Adjust);
        guest.Runner.JoinRoom<byte>(MeetingTests.HostRoom(host, playerCount: 2));
        Engine.RunUntil(() => guest.Frame > 100 && guest.Ticket != null, "the match is under way");
        guest.Crash();
        returner.Runner.Rejoin<byte>(guest.Ticket);
        ExpectToPlay(returner, host, seat: 1);
        Expect.Equal((returner.States.ContainsKey(50), returner.Loads, returner.Beginnings), (false, 1, 1));
        Expect.That(returner.States.All(sure => returner.Guesses[sure.Key] == sure.Value), "what it showed came true");
        Engine.UnloadScene();
    }

    private static void ATicketWorksOverATransport()
    {
        var inboxes = Enumerable.Range(0, 3).Select(_ => new ConcurrentQueue<(ulong, byte[])>()).ToArray();
        Machine host = new Machine(AllowRejoin), guest = new Machine(AllowRejoin), returner = new Machine(AllowRejoin);
        host.Runner.HostLobby<byte>(new Mailbox { Inboxes = inboxes, Route = 0 }, playerCount: 2);
        guest.Runner.JoinLobby<byte>(new Mailbox { Inboxes = inboxes, Route = 1 }, route: 0, playerCount: 2);
        Engine.RunUntil(() => guest.Frame > 10 && guest.Ticket != null, "the match is under way");
        guest.Crash();
        returner.Runner.Rejoin<byte>(new Mailbox { Inboxes = inboxes, Route = 2 }, route: 0, guest.Ticket);
        ExpectToPlay(returner, host, seat: 1);
        Engine.UnloadScene();
    }

    private static void ALateJoinerGetsTheStateDuringAPause()
    {
        static void Adjust(FramelockSettings settings) =>
            (settings.AllowLateJoin, settings.Quorum, settings.Snapshots, settings.AllowPause) = (true, Quorum.Leader, true, true);
        Machine host = new Machine(Adjust), guest = new Machine(Adjust);
        int saves = 0;
        host.Runner.SavingState += state => saves++;
        host.Runner.HostLobby<byte>(0, playerCount: 2);
        host.Session.AllowEmptySeats();
        Engine.RunUntil(() => host.Frame > 30, "the host plays alone");
        host.Runner.SetPaused(true);
        Engine.RunUntil(() => host.Runner.IsPaused, "it pauses");
        guest.Runner.JoinLobby<byte>(host.Address, playerCount: 2);
        Engine.RunUntil(() => saves == 1, "the state is given with no frame stepped");
        host.Runner.SetPaused(false);
        ExpectToPlay(guest, host, seat: 1);
        Expect.Equal((guest.States.ContainsKey(30), guest.Loads, guest.Beginnings), (false, 1, 1));
        Engine.UnloadScene();
    }

    private static void ADesyncIsRepairedWithOrWithoutPrediction()
    {
        foreach (int window in new[] { 0, 8 })
        {
            var table = new Table(settings => (settings.Snapshots, settings.RepairDesyncs, settings.PredictionFrames, settings.FakeLagMs) = (true, true, window, 40));
            table.Guest.Sure++;
            table.Run(300);
            uint frame = (uint)Math.Min(table.Host.Frame, table.Guest.Frame);
            Expect.That(table.Host.Events.Contains(EventKind.Repair), "the repair is reported");
            Expect.Equal((table.Guest.Loads, table.Guest.Beginnings, table.Guest.States[frame]), (1, 1, table.Host.States[frame]));
            if (window > 0) Expect.Equal(table.Guest.Guesses[frame], table.Host.States[frame]);
            Engine.UnloadScene();
        }
    }

    private static void SnapshotsWithNoHandlerSayWhatIsMissing()
    {
        FramelockRunner runner = Engine.Add<FramelockRunner>();
        (runner.Settings.Snapshots, runner.Settings.KeyFrameInterval) = (true, 1);
        runner.PlayOffline<byte>();
        runner.Session.RecordToMemory(1 << 16);
        Expect.Throws<InvalidOperationException>(() => Engine.RunUntil(() => false, "a key frame is wanted"), "SavingState has no handler");
        Engine.UnloadScene();
    }
}
