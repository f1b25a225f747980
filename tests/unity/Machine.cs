using System;
using System.Collections.Generic;
using System.Linq;
using Framelock;

/// <summary>
/// A game whose state is a hash of its seed, its data and every input and command, so that two machines
/// agree on a frame only if they have agreed on all of that. It handles every hook.
/// </summary>
internal sealed class Machine
{
    public readonly FramelockRunner Runner = Engine.Add<FramelockRunner>();

    /// <summary>The sure state after each frame, and the shown state after its latest run.</summary>
    public readonly Dictionary<uint, ulong> States = new Dictionary<uint, ulong>(), Guesses = new Dictionary<uint, ulong>();
    public readonly List<EventKind> Events = new List<EventKind>();
    public readonly List<EndReason> Ends = new List<EndReason>();
    public ulong Sure, Shown;
    public int Frame = -1, ShownFrame = -1, Steps, Beginnings, Loads, Redone;

    /// <summary>What it holds on all of its seats. By default that changes often, so guesses go wrong.</summary>
    public Func<byte> Pad;
    public byte[] Ticket;

    public Machine(Action<FramelockSettings> adjust = null)
    {
        adjust?.Invoke(Runner.Settings);
        Pad = () => (byte)(Frame / 5 + Runner.LocalPlayer());
        Runner.ReadingInput += () =>
        {
            for (int index = 0; Runner.LocalPlayer(index) >= 0; index++) Runner.Hold(Runner.LocalPlayer(index), Pad());
        };
        Runner.MatchBeginning += Begin;
        Runner.CommandReceived += (player, command) => Sure = Mix(Sure, command[0]);
        Runner.FrameStepped += Step;
        Runner.SavingState += state => state.Write(Sure);
        Runner.LoadingState += state => (Sure, Loads) = (state.ReadUInt64(), Loads + 1);
        Runner.Rewinding += frame => (Shown, ShownFrame) = (Sure, (int)frame - 1);
        Runner.CommandPredicted += (player, command) => Shown = Mix(Shown, command[0]);
        Runner.FramePredicted += Guess;
        Runner.TicketIssued += ticket => Ticket = ticket;
        Runner.EventReceived += next => Events.Add(next.Kind);
        Runner.Ended += end => Ends.Add(end.Reason);
    }

    public Session Session => Runner.Session;

    public string Address => $"127.0.0.1:{Session.LocalPort}";

    /// <summary>Plays half a second on from the furthest, and compares the states there.</summary>
    public static void ExpectOneMatch(params Machine[] machines)
    {
        Engine.RunUntil(() => machines.All(machine => machine.Frame >= 0), "all have a frame");
        int frame = machines.Max(machine => machine.Frame) + 30;
        Engine.RunUntil(() => machines.All(machine => machine.Frame >= frame), "all play on");
        foreach (Machine machine in machines) Expect.Equal(machine.States[(uint)frame], machines[0].States[(uint)frame]);
    }

    /// <summary>Its goodbye is lost, so the others hear only silence.</summary>
    public void Crash()
    {
        Session.SetFakeLink(0, 0, 100);
        Runner.Close();
    }

    private static ulong Mix(ulong state, byte next) => unchecked(state * 1_000_003 + next + 1);

    private void Begin()
    {
        Beginnings++;
        Expect.That(Session.TryGetSeed(out Sure), "the seed is known");
        foreach (byte next in Session.GetMatchData()) Sure = Mix(Sure, next);
    }

    private void Step(uint frame)
    {
        for (int player = 0; player < Session.PlayerCount; player++) Sure = Mix(Sure, Session.FrameInput<byte>(player));
        States[frame] = Sure;
        Frame = (int)frame;
        Steps++;
        Session.SetChecksum(Sure);
    }

    private void Guess(uint frame, bool redone)
    {
        Expect.Equal((int)frame, ++ShownFrame);
        for (int player = 0; player < Session.PlayerCount; player++) Shown = Mix(Shown, Session.PredictedInput<byte>(frame, player));
        Guesses[frame] = Shown;
        Redone += redone ? 1 : 0;
        Session.SetPredictedChecksum(frame, Shown);
    }
}
