using System;
using System.Threading;
using Framelock;

internal static class SessionTests
{
    public static void Run() => Expect.Pass(
        PeersAgreeOnEveryInput,
        PlayMakesNoGarbage,
        TheGameSteersAnAdaptiveSubframeDelay,
        TheMatchWaitsUntilBothAreReady,
        ALostLinkStallsAndAClosedRouteEnds,
        AnotherKeyIsRefused,
        MistakesThrowWithTheirMend,
        UseAfterDisposeThrows,
        DisposeIsSafeWhileAnotherThreadWaits,
        ATransportThatThrowsIsReportedToTheGame);

    private static void PeersAgreeOnEveryInput()
    {
        using var game = new VirtualMatch();
        game.Run(10_000, frames: 300);
        Expect.That(game.Host.Started && game.Host.Checksum != 0, "the match was played");
        Expect.Equal(game.Guest.Checksum, game.Host.Checksum);
        Session host = game.Host.Session;
        Expect.Equal(host.GetStats().Frames, 300u);
        Expect.Equal(host.GetStats().DelayFrames, 4u);
        Expect.Equal(host.FrameInput<ushort>(1), (ushort)((299 - 4) * 3 + 1));
        Expect.That(host.GetPlayerStats(0).Local && !host.GetPlayerStats(1).Local, "only seat 0 is local");
        Expect.That(host.TryGetSeed(out ulong ours) && game.Guest.Session.TryGetSeed(out ulong theirs) && ours == theirs, "the seed is shared");
    }

    private static void PlayMakesNoGarbage()
    {
        using var game = new VirtualMatch();
        Session host = game.Host.Session;
        long GarbageFromPlaying(int ms)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int count = 0; count < ms; count++)
            {
                game.Run(1);
                _ = (host.GetStats(), host.GetPlayerStats(1), host.IsStalled, host.State, host.TickFraction);
                _ = (host.TimeUntilInput, host.TimeUntilSend, host.TryGetEnd(out _), host.WaitForFrame(TimeSpan.Zero));
            }
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
        GarbageFromPlaying(3000);
        Expect.Equal(GarbageFromPlaying(10_000), 0L);
        Expect.That(game.Host.Frames > 600, "frames were stepped meanwhile");

        long start = GC.GetAllocatedBytesForCurrentThread();
        GC.KeepAlive(new byte[100]);
        Expect.That(GC.GetAllocatedBytesForCurrentThread() > start, "this runtime counts garbage");
    }

    private static void TheGameSteersAnAdaptiveSubframeDelay()
    {
        // The other bits carry the time, which stands in for a stick that never rests and shows the lag.
        const ushort Button = 0x8000, Stamp = 0x7fff;
        Action<FramelockConfig> adaptive = config =>
            (config.DelayMode, config.Pacing, config.FakeLagMs) = (DelayMode.Adaptive, Pacing.Subframe, 40);
        using var game = new VirtualMatch(adaptive, adaptive);
        Session host = game.Host.Session, guest = game.Guest.Session;
        guest.SetAnalogMask(Stamp);
        guest.SetLatchMask(Button);
        int lagMs = 0, presses = 0;
        void Run(int ms, ushort held = 0) => game.Run(ms, player =>
        {
            Session session = player.Session;
            session.PushLocalInput(player.Seat, (ushort)(session == guest ? (ushort)game.NowMs | held : 0));
            session.PollRemoteInput();
            if (session.TimeUntilTick != TimeSpan.Zero || session.StepFrame(out _) != Result.Ok || session != host) return;
            ushort got = host.FrameInput<ushort>(1);
            lagMs = (int)game.NowMs - (got & Stamp);
            presses += got / Button;
        });

        Run(20_000);
        Expect.That(lagMs >= 40 && lagMs <= 47, $"{lagMs} ms of lag is less than the 50 that whole frames give");
        guest.HoldDelay(true);
        Run(500);
        host.SetDelay(9);
        Run(1000);
        Expect.That(lagMs <= 47, "the guest's hold blocks the host's change");
        guest.HoldDelay(false);
        Run(1000);
        Expect.That(Math.Abs(lagMs - 150) <= 3, $"{lagMs} ms is 9 frames");
        host.SetDelayBounds(6, 7);
        Run(3000);
        Expect.That(Math.Abs(lagMs - 100) <= 3, $"{lagMs} ms is 6 frames");

        for (int tap = 0; tap < 4; tap++)
        {
            Run(1, Button);
            Run(203);
        }
        Expect.Equal(presses, 4);
    }

    private static void TheMatchWaitsUntilBothAreReady()
    {
        using var game = new VirtualMatch(guest: config => config.AutoReady = false);
        game.Guest.Session.SetReady(false);
        game.Run(3000);
        Expect.Equal(game.Host.Session.State, SessionState.Lobby);
        game.Guest.Session.SetReady(true);
        game.Run(2000);
        Expect.Equal(game.Host.Session.State, SessionState.Running);
    }

    private static void ALostLinkStallsAndAClosedRouteEnds()
    {
        using var game = new VirtualMatch();
        Session host = game.Host.Session;
        game.Run(3000);
        Expect.That(!host.IsStalled && !host.TryGetEnd(out _), "all is well at first");
        game.Guest.Session.SetFakeLink(0, 0, 100);
        game.Run(1000);
        Expect.That(host.IsStalled && host.GetStats().WaitingFor == 1, "the host waits for the guest");
        host.CloseRoute(1);
        game.Run(100);
        Expect.That(host.TryGetEnd(out FramelockEnd end) && end.Reason == EndReason.RouteClosed, "the route's loss ended it");
    }

    private static void AnotherKeyIsRefused()
    {
        Action<FramelockConfig> ownKey = config => config.Key = FramelockLibrary.GenerateKey();
        using var game = new VirtualMatch(ownKey, ownKey);
        game.Run(15_000);
        Expect.That(game.Guest.Session.TryGetEnd(out FramelockEnd end), "the guest gave up");
        Expect.Equal(end.Mismatch, MismatchKind.Key);
        Expect.That(end.Text.Contains("key"), "the text names the key");
    }

    private static void MistakesThrowWithTheirMend()
    {
        Expect.Throws<FramelockException>(() => _ = new Session(new FramelockConfig { PlayerCount = 99 }), "player_count");
        Expect.Throws<FramelockException>(() => _ = new Session(new FramelockConfig { Key = new byte[3] }), "give it 32");
        Expect.Throws<FramelockException>(() => _ = new Session(new FramelockConfig { GameId = "a\0b" }), "NUL");

        using var udp = new Session(new FramelockConfig { BindAddress = "127.0.0.1:0", InputSize = 2 });
        var samePort = new FramelockConfig { BindAddress = $"127.0.0.1:{udp.LocalPort}" };
        Expect.Equal(Expect.Throws<FramelockException>(() => _ = new Session(samePort)).Result, Result.ErrorPortInUse);
        Expect.Throws<FramelockException>(() => udp.AddLocalPlayer(-1));
        Expect.Throws<FramelockException>(() => udp.FrameInput<long>(0), "InputSize is 2");
        Expect.Throws<FramelockException>(() => udp.StartPump(new BrokenTransport()), "transport");
        Expect.Throws<ArgumentOutOfRangeException>(() => udp.WaitForFrame(TimeSpan.FromSeconds(-1)));
    }

    private static void UseAfterDisposeThrows()
    {
        var session = new Session(new FramelockConfig { BindAddress = "127.0.0.1:0" });
        var samePort = new FramelockConfig { BindAddress = $"127.0.0.1:{session.LocalPort}" };
        session.Dispose();
        session.Dispose();
        Expect.Throws<ObjectDisposedException>(session.PollRemoteInput);
        Expect.Throws<ObjectDisposedException>(() => session.StepFrame(out _));
        Expect.Throws<ObjectDisposedException>(() => _ = session.IsStalled);
        new Session(samePort).Dispose();
    }

    private static void DisposeIsSafeWhileAnotherThreadWaits()
    {
        var session = new Session(new FramelockConfig { Transport = TransportKind.External });
        int waits = 0;
        var waiter = new Thread(() => Expect.Throws<ObjectDisposedException>(() =>
        {
            for (; ; Interlocked.Increment(ref waits)) session.WaitForFrame(TimeSpan.FromMilliseconds(20));
        }));
        waiter.Start();
        Expect.Eventually(() => Volatile.Read(ref waits) > 0, "the thread waits");
        session.Dispose();
        Expect.Eventually(() => !waiter.IsAlive, "the thread is turned away");
    }

    private static void ATransportThatThrowsIsReportedToTheGame()
    {
        using var player = new Player(0, config => { });
        player.Session.StartPump(new BrokenTransport());
        Expect.Throws<FramelockException>(() => player.Session.StartPump(new BrokenTransport()), "once");
        Expect.Throws<FramelockException>(() => Expect.Eventually(() => Polls(player.Session), "polling throws"), "unplugged");
    }

    private static bool Polls(Session session)
    {
        session.PollRemoteInput();
        return false;
    }

    private sealed class BrokenTransport : ITransport
    {
        public void Send(ulong route, ReadOnlySpan<byte> datagram) => throw new InvalidOperationException("unplugged");

        public bool TryReceive(Span<byte> buffer, out ulong route, out int size, out TimeSpan? age) => throw new InvalidOperationException("unplugged");
    }
}
