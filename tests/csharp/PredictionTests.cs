using System;
using System.Collections.Generic;
using Framelock;

internal static class PredictionTests
{
    public static void Run() => Expect.Pass(
        UnderLagTheShownStateArrivesAtTheSureOne,
        WithNoFramesToPredictTheSameLoopShowsOnlySureOnes,
        TheCheckFindsStateThatIsNotCopied);

    private static void UnderLagTheShownStateArrivesAtTheSureOne()
    {
        using var pair = new Pair();
        pair.RunTo(100);
        FramelockStats stats = pair.Host.Session.GetStats();
        Expect.That(stats.UnsureFrames > 0 && stats.RedoneFrames > 0 && stats.Stalls == 0 && !stats.Joining, "guesses hide the lag");
        Expect.That(Math.Abs(pair.Host.Session.TickScale - 1) < 0.02, "ticks are about as long as usual");
        Expect.Throws<FramelockException>(() => pair.Host.Session.PredictedInput<ushort>(0, 0));
        Expect.Throws<FramelockException>(() => pair.Host.Session.PredictedInput<byte>(100, 0), "InputSize");
        Expect.Equal(pair.Guest.Session.SendCommand(1, new byte[] { 7 }), Result.Ok);
        pair.RunTo(TwoStates.LastFrame + 1);
        pair.Table.Run(500);
        foreach (TwoStates game in new[] { pair.Host, pair.Guest })
            Expect.Equal((game.Shown, game.Sure, game.Commands, game.HasHalted), (pair.Host.Sure, pair.Host.Sure, 1, true));
    }

    private static void WithNoFramesToPredictTheSameLoopShowsOnlySureOnes()
    {
        using var pair = new Pair();
        Expect.Throws<FramelockException>(() => pair.Host.Session.SetPredictionFrames(9), "config");
        pair.Host.Session.SetPredictionFrames(0);
        pair.RunTo(100);
        Expect.Equal((pair.Host.Shown, pair.Host.Session.GetStats().RedoneFrames), (pair.Host.Sure, 0UL));
    }

    private static void TheCheckFindsStateThatIsNotCopied()
    {
        var config = new FramelockConfig { PlayerCount = 1, InputSize = 2, PredictionFrames = 4, CheckPrediction = true };
        Table.Configure(config);
        var game = new TwoStates(new Session(config)) { LeaksFrom = 20 };
        using var table = new Table(game.Turn);
        table.Add(game.Session);
        game.Session.AddLocalPlayer(0);
        game.Session.Connect();
        table.RunUntil(() => game.Differences.Count > 0, "the check fails");
        Expect.Equal(game.Differences[0], 20u);
    }

    /// <summary>Two frames of delay on a link that needs five.</summary>
    private sealed class Pair : IDisposable
    {
        public readonly Table Table;
        public readonly TwoStates Host, Guest;

        public Pair()
        {
            Table = new Table(() => Array.ForEach(new[] { Host, Guest }, game => game.Turn()));
            (Host, Guest) = (Add(0), Add(1));
        }

        public void RunTo(uint frames) => Table.RunUntil(() => Host.Unstepped >= frames && Guest.Unstepped >= frames, $"both step {frames} frames");

        public void Dispose() => Table.Dispose();

        private TwoStates Add(int seat)
        {
            var config = new FramelockConfig { InputSize = 2, DelayMode = DelayMode.Fixed, DelayFrames = 2, PredictionFrames = 8 };
            Table.Configure(config);
            (config.FakeLagMs, config.AutoReady) = (70, false);
            var session = new Session(config);
            Table.Add(session);
            session.AddLocalPlayer(seat);
            session.AddExternalPlayer(1 - seat, (ulong)(1 - seat));
            session.Connect();
            session.SetReady(true);
            return new TwoStates(session);
        }
    }

    private sealed class TwoStates
    {
        public const uint LastFrame = 199;
        public readonly Session Session;
        public readonly List<uint> Differences = new List<uint>();
        public ulong Sure, Shown;
        public uint Unstepped, LeaksFrom = uint.MaxValue;
        public int Commands;
        public bool HasHalted;
        private readonly byte[] buffer = new byte[Constants.MaxCommandSize];
        private readonly Dictionary<uint, ulong> shownAfter = new Dictionary<uint, ulong>();
        private ulong runs;

        public TwoStates(Session session) => Session = session;

        public void Turn()
        {
            Session.PushLocalInput(Session.LocalPlayer(), (ushort)(Unstepped / 5));
            Session.PollRemoteInput();
            Result result = Session.PredictFrame(out FramelockPrediction prediction);
            HasHalted |= result == Result.Halted;
            if (result == Result.Ok || result == Result.Halted)
            {
                bool redo = result == Result.Halted || prediction.FirstChanged < prediction.Frame;
                if (redo) Shown = Sure;
                for (uint frame = redo ? Unstepped : prediction.Frame; frame != prediction.Frame + 1; frame++) Show(frame);
            }
            while (Session.StepFrame(out uint frame) == Result.Ok) Confirm(frame);
            while (Session.TryPollEvent(out FramelockEvent next))
            {
                if (next.Kind == EventKind.RedoDiffers) Differences.Add(next.Frame);
            }
        }

        private void Show(uint frame)
        {
            for (int player = 0; player < Session.PlayerCount; player++) Shown = Shown * 31 + Session.PredictedInput<ushort>(frame, player);
            for (int index = 0; Session.TryGetPredictedCommand(frame, index, buffer, out int player, out int size); index++)
                Shown = Shown * 31 + buffer[size - 1] + (ulong)player;
            Expect.Equal(Session.InputAge(frame, Session.LocalPlayer()), 0);
            if (frame >= LeaksFrom) Shown += ++runs;
            Session.SetPredictedChecksum(frame, Shown);
            shownAfter[frame] = Shown;
        }

        private void Confirm(uint frame)
        {
            for (int player = 0; player < Session.PlayerCount; player++) Sure = Sure * 31 + Session.FrameInput<ushort>(player);
            for (int index = 0; Session.TryGetFrameCommand(index, buffer, out int player, out int size); index++, Commands++)
                Sure = Sure * 31 + buffer[size - 1] + (ulong)player;
            Expect.Equal(shownAfter[frame], Sure);
            Unstepped = frame + 1;
            if (frame == LastFrame) Session.FinishMatch(frame);
        }
    }
}
