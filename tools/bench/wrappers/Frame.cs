using System;
using System.Diagnostics;
using System.Globalization;
using System.Linq;
using System.Reflection;
using Framelock;
using UnityEngine;

/// <summary>
/// The match of frame.c, through C# or the Unity component: `Frame csharp|unity SEATS`. It also prints the bytes of
/// garbage that were made during play.
/// </summary>
internal static class Frame
{
    private const int TicksPerSample = 600, Samples = 200;

    private static void Main(string[] args)
    {
        int seats = int.Parse(args[1], CultureInfo.InvariantCulture);
        Machine hub = new PlainMachine(0, seats - 1, seats);
        for (int seat = 0; seat < seats - 1; seat++) hub.Session.AddLocalPlayer(seat);
        hub.Session.AddOpenSeat(seats - 1);
        hub.Session.Connect();
        Machine guest = args[0] == "unity" ? new UnityGuest(seats) : new PlainMachine(seats - 1, seats, seats);
        if (guest is PlainMachine) guest.Session.JoinExternal(0);

        double quickestNs = double.MaxValue;
        long updates = 0, garbage = 0;
        for (int sample = 0; sample < Samples; sample++)
        {
            int framesBefore = guest.Frames;
            long spent = 0, allocatedBefore = GC.GetAllocatedBytesForCurrentThread();
            for (int count = 0; count < TicksPerSample; count++)
            {
                var now = new TimeSpan(updates++ * TimeSpan.TicksPerSecond / 60);
                hub.Update(guest, now);
                long began = Stopwatch.GetTimestamp();
                guest.Update(hub, now);
                spent += Stopwatch.GetTimestamp() - began;
            }
            if (sample == 0) continue;
            garbage += GC.GetAllocatedBytesForCurrentThread() - allocatedBefore;
            int frames = guest.Frames - framesBefore;
            if (frames < TicksPerSample * 95 / 100) throw new InvalidOperationException("the match did not keep its pace");
            quickestNs = Math.Min(quickestNs, spent * 1e9 / Stopwatch.Frequency / frames);
        }
        Console.WriteLine($"{(long)quickestNs} {garbage}");
    }
}

internal abstract class Machine
{
    private const int InFlight = 64;

    private readonly byte[][] outbox = Enumerable.Range(0, InFlight).Select(_ => new byte[Constants.MaxDatagramSize]).ToArray();
    private readonly int[] sizes = new int[InFlight];
    private readonly int seats;
    private int sent;
    private ulong state;

    protected Machine(int seats) => this.seats = seats;

    public Session Session { get; protected set; }

    public int Frames { get; private set; }

    public void Update(Machine other, TimeSpan now)
    {
        Session.SetTime(now);
        for (int at = 0; at < other.sent; at++) Session.DeliverDatagram(0, other.outbox[at].AsSpan(0, other.sizes[at]));
        RunTicks();
        sent = 0;
        while (sent < InFlight && Session.TryTakeDatagram(outbox[sent], out _, out sizes[sent])) sent++;
    }

    protected abstract void RunTicks();

    protected void Configure(FramelockConfig config)
    {
        config.Topology = Topology.Hub;
        config.PlayerCount = (uint)seats;
        config.GameId = "frame";
        config.Pacing = Pacing.Tick;
        config.Transport = TransportKind.External;
        config.Clock = ClockKind.Manual;
    }

    protected ushort Pad(int seat) => (ushort)((Frames + seat) / 8);

    protected void Simulate()
    {
        for (int seat = 0; seat < seats; seat++) state = state * 31 + Session.FrameInput<ushort>(seat);
        Session.SetChecksum(state);
        Frames++;
    }
}

internal sealed class PlainMachine : Machine
{
    private const int CatchUpTicks = 8;

    private readonly int firstSeat, endSeat;

    public PlainMachine(int firstSeat, int endSeat, int seats) : base(seats)
    {
        this.firstSeat = firstSeat;
        this.endSeat = endSeat;
        var config = FramelockConfig.For<ushort>();
        Configure(config);
        Session = new Session(config);
    }

    protected override void RunTicks()
    {
        while (Session.TryPollEvent(out _)) { }
        for (int ticks = 0; Session.ShouldTick(ticks, CatchUpTicks) && Tick();) ticks++;
    }

    private bool Tick()
    {
        for (int seat = firstSeat; seat < endSeat; seat++) Session.PushLocalInput(seat, Pad(seat));
        Session.PollRemoteInput();
        if (Session.StepFrame(out _) != Result.Ok) return false;
        Simulate();
        return true;
    }
}

internal sealed class UnityGuest : Machine
{
    private const BindingFlags Private = BindingFlags.NonPublic | BindingFlags.Instance;

    private readonly Action update;

    public UnityGuest(int seats) : base(seats)
    {
        var runner = new GameObject("guest").AddComponent<FramelockRunner>();
        runner.ReadingInput += () => runner.Hold(runner.LocalPlayer(), Pad(seats - 1));
        runner.FrameStepped += frame => Simulate();
        // The public ways to join by a transport start a thread, whose work would not be timed.
        MethodInfo begin = typeof(FramelockRunner).GetMethod("BeginLive", Private).MakeGenericMethod(typeof(ushort));
        begin.Invoke(runner, new object[] { (Action<FramelockConfig>)Configure, (Action<Session>)(session => session.JoinExternal(0)) });
        Session = runner.Session;
        update = (Action)typeof(FramelockRunner).GetMethod("Update", Private).CreateDelegate(typeof(Action), runner);
    }

    protected override void RunTicks() => update();
}
