using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Framelock;

internal static class MatchTests
{
    public static void Run() => Expect.Pass(
        ALobbyPlaysAWholeMatchAndARematch,
        ALobbyAndItsSpectatorRunOverATransport,
        ARecordingPlaysBackAtAnySpeed);

    private static void ALobbyPlaysAWholeMatchAndARematch()
    {
        Game host = new Game(), guest = new Game(), pair = new Game(), watcher = new Game();
        Game[] players = { host, guest, pair };
        host.Runner.Settings.MaxSpectators = 1;
        host.Runner.Settings.ShareAddresses = false;
        host.Runner.HostLobby<byte>(0, playerCount: 16);
        string address = $"127.0.0.1:{host.Session.LocalPort}";
        guest.Runner.JoinLobby<byte>(address, playerCount: 16);
        Engine.RunUntil(() => guest.Runner.LocalPlayer() == 1, "the guest is seated");
        pair.Runner.JoinLobby<byte>(address, playerCount: 16, localPlayers: 2);
        Engine.RunUntil(() => pair.Runner.LocalPlayer(1) == 3 && guest.Session.GetPlayerStats(3).Peer == 2, "the guest sees the pair");
        host.Session.SendMessage(new byte[] { 7, 8 });
        Engine.RunUntil(() => pair.Messages.Contains("0: 07-08"), "the message arrives");

        host.Session.AllowEmptySeats();
        Engine.RunUntil(() => players.All(game => game.Frames.Count > 0), "the match starts");
        Expect.That(guest.Session.GetPlayerStats(2).Forwarded, "guests talk through the host");
        Expect.Equal(pair.Session.SendCommand(3, new byte[] { 5 }), Result.Ok);
        Engine.RunUntil(() => players.All(game => game.Frames.Any(frame => frame.Contains("3: 05"))), "the command arrives");
        Engine.RunUntil(() => host.Frames.Last() == "10 11 12 13", "every local pad is heard");
        host.Session.Kick(2);
        Engine.RunUntil(() => pair.End == EndReason.Kicked && guest.Frames.Last() == "10 11", "the others play on");

        Engine.RunUntil(() => guest.Frames.Count > 120, "a spectator would be late");
        // Its own count and rate give way to the host's.
        watcher.Runner.Configuring += config => (config.FollowHost, config.TickRateNumerator) = (true, 240);
        watcher.Runner.Spectate<byte>(address, playerCount: 2);
        int played = guest.Frames.Count;
        Engine.RunUntil(() => watcher.Frames.Count >= Math.Max(played, guest.Frames.Count - 60), "the spectator catches up");
        Expect.That(watcher.Frames.Take(played).SequenceEqual(guest.Frames.Take(played)), "it saw the same frames");

        Expect.That(!host.Events.Contains(EventKind.Desync), "checksums agree so far");
        guest.Bug = 1;
        Engine.RunUntil(() => host.Events.Contains(EventKind.Desync), "the desync is reported");
        guest.Bug = 0;
        host.Session.FinishMatch((uint)host.Frames.Count + 10);
        Engine.RunUntil(() => guest.Session.TryGetMatchInfo(out FramelockMatchInfo match) && match.Number == 2 && match.VerifiedFrames > 10, "the rematch is played");
        Expect.That(guest.Events.Contains(EventKind.MatchFinished), "the finish was reported");
        Engine.UnloadScene();
    }

    private static void ALobbyAndItsSpectatorRunOverATransport()
    {
        var inboxes = Enumerable.Range(0, 3).Select(_ => new ConcurrentQueue<(ulong, byte[])>()).ToArray();
        Game host = new Game(), guest = new Game(), watcher = new Game();
        host.Runner.Settings.MaxSpectators = 1;
        host.Runner.HostLobby<byte>(new Mailbox { Inboxes = inboxes, Route = 0 }, playerCount: 3, localPlayers: 2);
        guest.Runner.JoinLobby<byte>(new Mailbox { Inboxes = inboxes, Route = 1 }, route: 0, playerCount: 3);
        watcher.Runner.Spectate<byte>(new Mailbox { Inboxes = inboxes, Route = 2 }, route: 0, playerCount: 3);
        Engine.RunUntil(() => watcher.Frames.Contains("10 11 12"), "the spectator sees all three seats");
        Engine.UnloadScene();
    }

    private static void ARecordingPlaysBackAtAnySpeed()
    {
        string path = Path.GetTempFileName();
        Game live = new Game(), viewer = new Game();
        live.Runner.Configuring += config => config.Clock = ClockKind.Manual;
        live.Runner.PlayOffline<byte>();
        live.Session.RecordToFile(path);
        live.Runner.FrameStepped += frame => live.Session.SendCommand(1, new[] { (byte)frame });
        for (int ms = 0; ms < 10_000; ms += 10)
        {
            live.Session.SetTime(TimeSpan.FromMilliseconds(ms));
            Engine.Send("Update");
        }
        live.Runner.Close();

        Expect.Throws<FramelockException>(() => viewer.Runner.PlayReplay<int>(path), "input_size is 4");
        viewer.Runner.PlayReplay<byte>(path);
        foreach ((float speed, int expected) in new[] { (1f, 60), (0f, 0), (0.5f, 30), (4f, 240) })
        {
            int before = viewer.Frames.Count;
            viewer.Runner.PlaybackSpeed = speed;
            for (int update = 0; update < 10; update++) Engine.Send("Update");
            int stepped = viewer.Frames.Count - before;
            Expect.That(Math.Abs(stepped - expected) <= 2, $"{stepped} frames in a second at speed {speed} are about {expected}");
        }
        Engine.RunUntil(() => viewer.End == EndReason.ReplayOver, "the replay ends");
        Expect.That(live.Frames.Last().StartsWith("1: ", StringComparison.Ordinal) && viewer.Frames.SequenceEqual(live.Frames), "it shows the same inputs and commands");
        Expect.That(!viewer.Events.Contains(EventKind.Desync), "its checksums agree");

        viewer.Bug = 1;
        viewer.Runner.PlayReplay<byte>(File.ReadAllBytes(path));
        Engine.RunUntil(() => viewer.Events.Contains(EventKind.Desync), "a changed game is noticed");
        File.Delete(path);
        Engine.UnloadScene();
    }

    /// <summary>Holds 10 plus its seat on each local pad, and writes down each frame's commands and filled seats.</summary>
    private sealed class Game
    {
        public readonly FramelockRunner Runner = Engine.Add<FramelockRunner>();
        public readonly List<string> Frames = new List<string>(), Messages = new List<string>();
        public readonly List<EventKind> Events = new List<EventKind>();
        public EndReason? End;
        public ulong Bug;
        private readonly List<string> parts = new List<string>();

        public Game()
        {
            Runner.ReadingInput += () =>
            {
                foreach (int seat in new[] { Runner.LocalPlayer(), Runner.LocalPlayer(1) }) Runner.Hold(seat, (byte)(10 + seat));
            };
            Runner.CommandReceived += (player, bytes) => parts.Add(Describe(player, bytes));
            Runner.MessageReceived += (peer, bytes) => Messages.Add(Describe(peer, bytes));
            Runner.EventReceived += next => Events.Add(next.Kind);
            Runner.Ended += end => End = end.Reason;
            Runner.FrameStepped += Simulate;
        }

        public Session Session => Runner.Session;

        private static string Describe(int sender, ReadOnlySpan<byte> bytes) => $"{sender}: {BitConverter.ToString(bytes.ToArray())}";

        private void Simulate(uint frame)
        {
            for (int player = 0; player < Session.PlayerCount; player++)
            {
                if (Session.TryGetFrameInput(player, out byte input)) parts.Add($"{input}");
            }
            Frames.Add(string.Join(" ", parts));
            parts.Clear();
            Session.SetChecksum((ulong)Frames.Last().Sum(letter => letter) + Bug);
        }
    }
}
