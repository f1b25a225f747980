using System;
using System.Collections.Generic;
using Framelock;

/// <summary>A host at seat 0, with every other seat open.</summary>
internal sealed class Lobby : IDisposable
{
    public const ulong FirstUserId = 76561197960265728;
    public readonly List<Machine> All = new List<Machine>();
    public readonly Table Table;
    private readonly Action<FramelockConfig> configure;

    public Lobby(uint seats, Action<FramelockConfig> adjust = null)
    {
        configure = adjust + (config => config.PlayerCount = seats);
        Table = new Table(() => All.ForEach(machine => machine.Turn()));
        Add(null).Session.AddLocalPlayer(0);
        for (int player = 1; player < seats; player++) Host.Session.AddOpenSeat(player);
        Host.Session.Connect();
    }

    public Machine Host => All[0];

    public Machine Add(Action<FramelockConfig> adjust)
    {
        var config = new FramelockConfig { InputSize = 2, UserId = FirstUserId + (ulong)All.Count };
        Table.Configure(config);
        (configure + adjust)(config);
        var machine = new Machine(new Session(config));
        All.Add(machine);
        Table.Add(machine.Session);
        return machine;
    }

    public Machine Join(int seats = 1)
    {
        Machine guest = Add(null);
        guest.Session.JoinExternal(0, seats);
        Table.RunUntil(() => guest.Session.LocalPlayer() >= 0, "the guest is seated");
        return guest;
    }

    public void Crash(Machine machine)
    {
        All.Remove(machine);
        Table.Unplug(machine.Session);
    }

    public void PlayTo(int frames) => Table.RunUntil(() => All.TrueForAll(machine => machine.States.Count >= frames), $"all step {frames} frames");

    public void Dispose() => Table.Dispose();
}
