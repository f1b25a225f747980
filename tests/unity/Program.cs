using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using Framelock;
using Framelock.Samples;
using UnityEditor;
using UnityEngine;

internal static class Program
{
    private static void Main()
    {
        Engine.LoadEditor();
        Expect.Pass(
            TheSamplePlaysBothPlayersInOneEditor,
            AMatchRunsOverATransport,
            AnyFrameRateGetsTheTickRateWithNoGarbage,
            ATapBetweenTicksLandsInOneFrame,
            TheGameSteersAnAdaptiveSubframeDelay,
            TheInspectorsDelaySettingsReachTheLibrary,
            EveryWayOutFreesThePort,
            AHandlerMayCloseTheSession,
            MistakesThrowAndLeaveNothingOpen);
        MatchTests.Run();
    }

    private static void TheSamplePlaysBothPlayersInOneEditor()
    {
        Engine.Add<TwoPlayers>();
        Engine.Send("Start");
        FramelockRunner[] runners = Engine.Find<FramelockRunner>();
        RaceView[] views = Engine.Find<RaceView>();
        List<string>[] seen = { new List<string>(), new List<string>() };
        foreach (int side in new[] { 0, 1 })
            runners[side].FrameStepped += frame => seen[side].Add($"{frame}: {string.Join(" ", views[side].Race.Positions)}");
        var ends = new List<EndReason>();
        runners[0].Ended += end => ends.Add(end.Reason);

        Engine.RunUntil(() => seen.All(frames => frames.Count > 0), "the match starts");
        Engine.Key(EventType.KeyDown, KeyCode.D);
        Engine.Key(EventType.KeyDown, KeyCode.UpArrow);
        Engine.RunUntil(() => views.All(view => view.Race.Positions[0] > 200 && view.Race.Positions[1] == 60), "one runs and one dashes");
        int shared = seen.Min(frames => frames.Count);
        Expect.That(seen[0].Take(shared).SequenceEqual(seen[1].Take(shared)), "both sides saw the same frames");
        Expect.Equal(GUI.StandInDrawn.Count(text => text.Contains("round trip")), 2);
        Expect.That(Application.runInBackground, "the game runs without the focus");

        runners[1].Close();
        Engine.RunUntil(() => ends.Count > 0, "the host hears the goodbye");
        float later = Time.unscaledTime + 5;
        Engine.RunUntil(() => Time.unscaledTime > later, "time passes");
        Expect.Equal(ends.Single(), EndReason.Left);
        Engine.UnloadScene();
    }

    private static void AMatchRunsOverATransport()
    {
        ConcurrentQueue<byte[]>[] inboxes = { new ConcurrentQueue<byte[]>(), new ConcurrentQueue<byte[]>() };
        var heard = new int[2];
        foreach (int seat in new[] { 0, 1 })
        {
            FramelockRunner runner = Engine.Add<FramelockRunner>();
            runner.ReadingInput += () => runner.Hold(seat, 10 + seat);
            runner.FrameStepped += frame => heard[seat] = runner.Session.FrameInput<int>(1 - seat);
            runner.Connect<int>(seat, new Pipe { In = inboxes[seat], Out = inboxes[1 - seat] }, Pipe.Route);
        }
        Engine.RunUntil(() => heard[0] == 11 && heard[1] == 10, "each hears the other");
        Engine.UnloadScene();
    }

    private static void AnyFrameRateGetsTheTickRateWithNoGarbage()
    {
        foreach ((Pacing pacing, int rate, int expected) in new[] { (Pacing.Tick, 30, 600), (Pacing.Tick, 144, 600), (Pacing.Game, 50, 500) })
        {
            int frames = 0;
            Action<int> update = Offline(pacing, rate, out FramelockRunner runner);
            runner.ReadingInput += () => runner.Hold(0, (byte)frames);
            runner.FrameStepped += frame => frames++;
            update(2 * rate);
            frames = 0;
            long before = GC.GetAllocatedBytesForCurrentThread();
            update(10 * rate);
            long garbage = GC.GetAllocatedBytesForCurrentThread() - before;
            Expect.That(garbage == 0, $"no garbage is made at {rate} Hz, but {garbage} bytes were");
            Expect.That(Math.Abs(frames - expected) <= 1, $"{frames} frames at {rate} Hz are about {expected}");
            Engine.UnloadScene();
        }
    }

    private static void ATapBetweenTicksLandsInOneFrame()
    {
        int taps = 0;
        Action<int> update = Offline(Pacing.Tick, 240, out FramelockRunner runner);
        runner.FrameStepped += frame => taps += runner.Session.FrameInput<byte>(1);
        update(480);
        // 41 updates apart, the taps fall on each quarter of a tick.
        for (int count = 0; count < 4; count++)
        {
            runner.Tap(1, (byte)1);
            update(41);
        }
        Expect.Equal(taps, 4);
        Engine.UnloadScene();
    }

    private static void TheGameSteersAnAdaptiveSubframeDelay()
    {
        int nowMs = 0, lagMs = 0;
        FramelockRunner[] runners = { Engine.Add<FramelockRunner>(), Engine.Add<FramelockRunner>() };
        foreach (int seat in new[] { 0, 1 })
        {
            FramelockRunner runner = runners[seat];
            runner.Settings = new FramelockSettings { DelayMode = DelayMode.Adaptive, Pacing = Pacing.Subframe, FakeLagMs = 40 };
            runner.Configuring += config => (config.Transport, config.Clock) = (TransportKind.External, ClockKind.Manual);
            // The time stands in for a stick that never rests, and shows the lag.
            runner.ReadingInput += () => runner.Hold(seat, nowMs);
            runner.Open<int>(new[] { seat }, null, session => session.AddExternalPlayer(1 - seat, (ulong)(1 - seat)));
            runner.Session.SetAnalogMask(~0);
        }
        Session host = runners[0].Session, guest = runners[1].Session;
        runners[0].FrameStepped += frame => lagMs = nowMs - host.FrameInput<int>(1);
        var datagram = new byte[Constants.MaxDatagramSize];
        void Run(int ms)
        {
            for (int end = nowMs + ms; nowMs < end; nowMs++)
            {
                foreach (FramelockRunner runner in runners) runner.Session.SetTime(TimeSpan.FromMilliseconds(nowMs));
                Engine.Send("Update");
                while (host.TryTakeDatagram(datagram, out _, out int size)) guest.DeliverDatagram(0, datagram.AsSpan(0, size));
                while (guest.TryTakeDatagram(datagram, out _, out int size)) host.DeliverDatagram(1, datagram.AsSpan(0, size));
            }
        }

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
        Engine.UnloadScene();
    }

    private static void TheInspectorsDelaySettingsReachTheLibrary()
    {
        FramelockRunner runner = Engine.Add<FramelockRunner>();
        FramelockConfig seen = null, defaults = new FramelockConfig();
        runner.Configuring += config => seen = config;
        runner.PlayOffline<byte>();
        Expect.Equal((seen.MinDelayFrames, seen.MaxDelayFrames), (defaults.MinDelayFrames, defaults.MaxDelayFrames));
        Expect.That(Math.Abs(seen.FrozenPriceMs - defaults.FrozenPriceMs) < 0.1, "the price starts as the library's");
        runner.Settings = new FramelockSettings { MinDelayFrames = 2, MaxDelayFrames = 5, FrozenPriceMs = 20 };
        runner.PlayOffline<byte>();
        Expect.Equal((seen.MinDelayFrames, seen.MaxDelayFrames, seen.FrozenPriceMs), (2u, 5u, 20f));
        Engine.UnloadScene();
    }

    private static void EveryWayOutFreesThePort()
    {
        FramelockRunner runner = Engine.Add<FramelockRunner>();
        int port = 0;
        foreach (Action wayOut in new Action[]
        {
            AssemblyReloadEvents.StandInReload,
            () => EditorApplication.StandInChange(PlayModeStateChange.ExitingPlayMode),
            () => Engine.Send("OnApplicationQuit"),
            () => Engine.Send("OnDestroy"),
            Engine.UnloadScene,
        })
        {
            runner.Host<byte>(port);
            Session session = runner.Session;
            port = session.LocalPort;
            wayOut();
            Expect.Throws<ObjectDisposedException>(session.PollRemoteInput);
        }
    }

    private static void AHandlerMayCloseTheSession()
    {
        Action<int> update = Offline(Pacing.Tick, 30, out FramelockRunner runner);
        runner.FrameStepped += frame => runner.Close();
        update(60);
        Expect.That(runner.Session == null, "it is closed");
        Engine.UnloadScene();
    }

    private static void MistakesThrowAndLeaveNothingOpen()
    {
        FramelockRunner runner = Engine.Add<FramelockRunner>();
        Expect.Throws<FramelockException>(() => runner.Join<byte>("127.0.0.1"), "port");
        Expect.Throws<InvalidOperationException>(() => runner.Hold(0, (byte)1), "no session");
        runner.Host<byte>(0);
        Expect.Throws<ArgumentException>(() => runner.Hold(1, (byte)1), "not on this machine");
        Expect.Throws<ArgumentException>(() => runner.Hold(0, 1L), "8 bytes");
        Engine.UnloadScene();
    }

    /// <summary>Starts an offline match in virtual time. The action runs so many Updates, at the given rate.</summary>
    private static Action<int> Offline(Pacing pacing, int rate, out FramelockRunner runner)
    {
        FramelockRunner added = runner = Engine.Add<FramelockRunner>();
        runner.Settings.Pacing = pacing;
        runner.Configuring += config => config.Clock = ClockKind.Manual;
        runner.PlayOffline<byte>();
        Action update = Engine.Method(runner, "Update");
        long done = 0;
        return count =>
        {
            for (long end = done + count; done < end; done++)
            {
                added.Session?.SetTime(new TimeSpan(done * TimeSpan.TicksPerSecond / rate));
                update();
            }
        };
    }

    private sealed class Pipe : ITransport
    {
        public const ulong Route = ulong.MaxValue - 1;
        public ConcurrentQueue<byte[]> In, Out;

        public void Send(ulong route, ReadOnlySpan<byte> datagram) => Out.Enqueue(datagram.ToArray());

        public bool TryReceive(Span<byte> buffer, out ulong route, out int size, out TimeSpan? age)
        {
            age = null;
            bool arrived = In.TryDequeue(out byte[] datagram);
            (route, size) = (Route, arrived ? datagram.Length : 0);
            datagram.CopyTo(buffer);
            return arrived;
        }
    }
}
