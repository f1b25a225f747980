using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using Framelock;
using UnityEditor;

internal static class RunnerTests
{
    public static void Run() => Expect.Pass(
        AMatchRunsOverATransport,
        AnyFrameRateGetsTheTickRateWithNoGarbage,
        PredictionAndKeyFramesMakeNoGarbage,
        ATapBetweenTicksLandsInOneFrame,
        TheGameSteersAnAdaptiveSubframeDelay,
        TheInspectorsDelaySettingsReachTheLibrary,
        AnUntouchedInspectorAsksForNothingNew,
        EachSettingReachesTheConfigFieldOfItsName,
        AnotherVersionOfTheProductIsRefused,
        AConcededMatchFinishesOnOneFrameForBoth,
        ARefusedDelayReachesTheGame,
        EveryWayOutFreesThePort,
        AnyHandlerMayCloseTheSession,
        MistakesThrowAndLeaveNothingOpen);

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

    private static void PredictionAndKeyFramesMakeNoGarbage()
    {
        int redone = 0, saves = 0;
        Action<int> update = Offline(Pacing.Tick, 60, out FramelockRunner runner, UseEveryHook);
        runner.FramePredicted += (frame, again) => redone += again ? 1 : 0;
        runner.SavingState += state => state.Write(++saves);
        runner.Session.RecordToMemory(1 << 20);
        update(120);
        (redone, saves) = (0, 0);
        long before = GC.GetAllocatedBytesForCurrentThread();
        update(600);
        long garbage = GC.GetAllocatedBytesForCurrentThread() - before;
        Expect.That(redone > 600 && saves >= 59, $"{redone} frames were redone and {saves} states saved");
        Expect.Equal(garbage, 0L);
        Engine.UnloadScene();
    }

    private static void UseEveryHook(FramelockSettings settings) =>
        (settings.PredictionFrames, settings.CheckPrediction, settings.Snapshots, settings.KeyFrameInterval) = (4, true, true, 10);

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
            runner.Configuring += config => (config.Transport, config.Clock, config.BindAddress) = (TransportKind.External, ClockKind.Manual, null);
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

    private static void AnUntouchedInspectorAsksForNothingNew()
    {
        FramelockConfig applied = new FramelockConfig(), defaults = new FramelockConfig();
        new FramelockSettings().ApplyTo(applied);
        var differing = typeof(FramelockConfig).GetProperties().Where(setting => !Equals(setting.GetValue(applied), setting.GetValue(defaults)));
        // The price is rounded for the inspector.
        Expect.Equal(string.Join(" ", differing.Select(setting => setting.Name).Where(name => name != "FrozenPriceMs")), "GameId Pacing");
    }

    private static void EachSettingReachesTheConfigFieldOfItsName()
    {
        // The first has another name there, the second is the runner's own, and the last two are given only where they apply.
        string[] others = { "TickRate", "CatchUpTicks", "Description", "CheckPrediction" };
        foreach (FieldInfo setting in typeof(FramelockSettings).GetFields().Where(field => !others.Contains(field.Name)))
        {
            var settings = new FramelockSettings();
            object usual = setting.GetValue(settings), changed = usual switch
            {
                bool flag => !flag,
                int number => number + 1,
                long number => number + 1,
                ulong number => number + 1,
                float number => (object)(number + 1),
                string => "other",
                _ => Enum.GetValues(setting.FieldType).Cast<object>().First(value => !value.Equals(usual)),
            };
            setting.SetValue(settings, changed);
            var config = new FramelockConfig();
            settings.ApplyTo(config);
            Expect.Equal($"{setting.Name}: {typeof(FramelockConfig).GetProperty(setting.Name).GetValue(config)}", $"{setting.Name}: {changed}");
        }
    }

    private static void AnotherVersionOfTheProductIsRefused()
    {
        Machine host = new Machine(), guest = new Machine();
        string gameId = null;
        host.Runner.Configuring += config => gameId = config.GameId;
        host.Runner.Host<byte>(0);
        UnityEngine.Application.version = "1.1";
        guest.Runner.Join<byte>(host.Address);
        UnityEngine.Application.version = "1.0";
        Engine.RunUntil(() => guest.Ends.Count > 0, "the guest is refused");
        guest.Session.TryGetEnd(out FramelockEnd end);
        Expect.Equal((gameId, end.Mismatch), ("Brawl 1.0", MismatchKind.GameId));
        Engine.UnloadScene();
    }

    private static void AConcededMatchFinishesOnOneFrameForBoth()
    {
        var table = new Table(null);
        var lengths = new List<(uint Agreed, int Stepped)>();
        foreach (Machine machine in new[] { table.Host, table.Guest })
            machine.Runner.MatchFinished += frames => lengths.Add((frames, machine.Steps));
        table.Guest.Session.FinishMatch();
        table.Run(120);
        Expect.Equal(lengths.Count, 2);
        Expect.Equal(lengths[0], lengths[1]);
        Expect.Equal((int)lengths[0].Agreed, lengths[0].Stepped);
        Engine.UnloadScene();
    }

    private static void ARefusedDelayReachesTheGame()
    {
        var table = new Table(null);
        table.Guest.Session.SetDelay(40);
        table.Run(120);
        Expect.That(table.Guest.Events.Contains(EventKind.DelayRefused), "the guest is told");
        Expect.That(table.Host.Session.GetStats().DelayFrames <= 15, "the host's maximum holds");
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

    private static void AnyHandlerMayCloseTheSession()
    {
        foreach (Action<FramelockRunner> closeInside in new Action<FramelockRunner>[]
        {
            runner => runner.ReadingInput += runner.Close,
            runner => runner.EventReceived += next => runner.Close(),
            runner => runner.MatchBeginning += runner.Close,
            runner => runner.Rewinding += frame => runner.Close(),
            runner => runner.CommandPredicted += (player, command) => runner.Close(),
            runner => runner.FramePredicted += (frame, redone) => runner.Close(),
            runner => runner.CommandReceived += (player, command) => runner.Close(),
            runner => runner.FrameStepped += frame => runner.Close(),
            runner => runner.SavingState += state => runner.Close(),
        })
        {
            Action<int> update = Offline(Pacing.Tick, 30, out FramelockRunner runner, UseEveryHook);
            runner.Session.RecordToMemory(1 << 16);
            runner.SavingState += state => state.Write(1);
            runner.FrameStepped += frame => runner.Session.SendCommand(0, new byte[1]);
            closeInside(runner);
            update(60);
            Expect.That(runner.Session == null, "it is closed");
            Engine.UnloadScene();
        }
    }

    private static void MistakesThrowAndLeaveNothingOpen()
    {
        FramelockRunner runner = Engine.Add<FramelockRunner>();
        Expect.Throws<FramelockException>(() => runner.Join<byte>("127.0.0.1"), "port");
        Expect.Throws<InvalidOperationException>(() => runner.Hold(0, (byte)1), "no session");
        runner.Host<byte>(0);
        Expect.Throws<ArgumentException>(() => runner.Hold(1, (byte)1), "player 1");
        Expect.Throws<ArgumentException>(() => runner.Hold(0, 1L), "8");
        Engine.UnloadScene();
    }

    /// <summary>Starts an offline match in virtual time. The action runs so many Updates, at the given rate.</summary>
    private static Action<int> Offline(Pacing pacing, int rate, out FramelockRunner runner, Action<FramelockSettings> adjust = null)
    {
        FramelockRunner added = runner = Engine.Add<FramelockRunner>();
        runner.Settings.Pacing = pacing;
        adjust?.Invoke(runner.Settings);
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
