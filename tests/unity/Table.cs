using System;
using System.Collections.Generic;
using Framelock;

/// <summary>Machines in virtual time, with an Update at 60 Hz. Each one's route is its place here.</summary>
internal sealed class Table
{
    private readonly List<Machine> machines = new List<Machine>();
    private readonly byte[] datagram = new byte[Constants.MaxDatagramSize];
    private long updates;

    /// <summary>Two machines that have played for a second. The second's settings can differ.</summary>
    public Table(Action<FramelockSettings> both, Action<FramelockSettings> guestAlone = null)
    {
        foreach (int seat in new[] { 0, 1 })
        {
            var machine = new Machine(seat == 0 ? both : both + guestAlone);
            machine.Runner.Configuring += config => (config.Transport, config.Clock, config.BindAddress) = (TransportKind.External, ClockKind.Manual, null);
            machine.Runner.Open<byte>(new[] { seat }, null, session => session.AddExternalPlayer(1 - seat, (ulong)(1 - seat)));
            machines.Add(machine);
        }
        Host.Session.RecordToMemory(1 << 20);
        while (Guest.Frame < 60)
        {
            Run(1);
            Expect.That(updates < 600, "the match starts");
        }
    }

    public Machine Host => machines[0];

    public Machine Guest => machines[1];

    public void Run(int count)
    {
        for (long end = updates + count; updates < end; updates++)
        {
            foreach (Machine machine in machines) machine.Session.SetTime(new TimeSpan(updates * TimeSpan.TicksPerSecond / 60));
            Engine.RunOnce();
            for (int from = 0; from < machines.Count; from++)
            {
                while (machines[from].Session.TryTakeDatagram(datagram, out ulong to, out int size))
                    machines[(int)to].Session.DeliverDatagram((ulong)from, datagram.AsSpan(0, size));
            }
        }
    }

    public int FramesIn(int count)
    {
        int before = Host.Frame;
        Run(count);
        return Host.Frame - before;
    }
}
