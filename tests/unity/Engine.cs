using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using Framelock;
using UnityEditor;
using UnityEngine;

/// <summary>Calls scripts as Unity does: by the names and attributes of their private methods.</summary>
internal static class Engine
{
    private const BindingFlags Private = BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static;

    public static void LoadEditor()
    {
#if !ENABLE_LEGACY_INPUT_MANAGER
        StandInKeys.HasLegacyManager = false;
#endif
        foreach (MethodInfo method in typeof(Engine).Assembly.GetTypes().SelectMany(type => type.GetMethods(Private)))
        {
            if (method.IsDefined(typeof(InitializeOnLoadMethodAttribute))) method.Invoke(null, null);
        }
    }

    /// <summary>Comes before a test's own handlers, for every runner that is added from now on.</summary>
    public static void ConfigureAll(Action<FramelockConfig> configure) => GameObject.StandInAdded += component =>
    {
        if (component is FramelockRunner runner) runner.Configuring += configure;
    };

    /// <summary>The editor finds a build's steps by their interface.</summary>
    public static IEnumerable<T> BuildSteps<T>() =>
        typeof(Engine).Assembly.GetTypes().Where(type => type.IsClass && typeof(T).IsAssignableFrom(type)).Select(type => (T)Activator.CreateInstance(type));

    public static T Add<T>() where T : MonoBehaviour, new() => new GameObject("test").AddComponent<T>();

    public static T[] Find<T>() => GameObject.StandInScene.OfType<T>().ToArray();

    /// <summary>Null if the script has no such method.</summary>
    public static Action Method(MonoBehaviour script, string name) =>
        (Action)script.GetType().GetMethod(name, Private)?.CreateDelegate(typeof(Action), script);

    public static void Send(string name)
    {
        foreach (MonoBehaviour script in Find<MonoBehaviour>()) Method(script, name)?.Invoke();
    }

    /// <summary>The key is down for one Update.</summary>
    public static void Press(KeyCode key)
    {
        StandInKeys.Pressed.Add(key);
        Type(key == KeyCode.Return ? "\r" : key == KeyCode.Backspace ? "\b" : "");
    }

    public static void Type(string text)
    {
        StandInKeys.Typed = text;
#if ENABLE_INPUT_SYSTEM
        foreach (char letter in text) UnityEngine.InputSystem.Keyboard.current.StandInType(letter);
#endif
        RunOnce();
    }

    public static void RunOnce()
    {
        Time.unscaledTime += Time.unscaledDeltaTime;
        GUI.StandInDrawn.Clear();
        Send("Update");
        Send("OnGUI");
        StandInKeys.Pressed.Clear();
        StandInKeys.Typed = "";
    }

    public static void RunUntil(Func<bool> holds, string claim) => Expect.Eventually(() =>
    {
        RunOnce();
        return holds();
    }, claim);

    public static void UnloadScene()
    {
        Send("OnDisable");
        GameObject.StandInScene.Clear();
        StandInKeys.Held.Clear();
        Debug.StandInLog.Clear();
    }
}
