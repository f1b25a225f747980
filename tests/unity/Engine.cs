using System;
using System.Linq;
using System.Reflection;
using UnityEditor;
using UnityEngine;

/// <summary>Calls scripts as Unity does: by the names and attributes of their private methods.</summary>
internal static class Engine
{
    private const BindingFlags Private = BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static;

    public static void LoadEditor()
    {
        foreach (MethodInfo method in typeof(Engine).Assembly.GetTypes().SelectMany(type => type.GetMethods(Private)))
        {
            if (method.IsDefined(typeof(InitializeOnLoadMethodAttribute))) method.Invoke(null, null);
        }
    }

    public static T Add<T>() where T : MonoBehaviour, new() => new GameObject("test").AddComponent<T>();

    public static T[] Find<T>() => GameObject.StandInScene.OfType<T>().ToArray();

    /// <summary>Null if the script has no such method.</summary>
    public static Action Method(MonoBehaviour script, string name) =>
        (Action)script.GetType().GetMethod(name, Private)?.CreateDelegate(typeof(Action), script);

    public static void Send(string name)
    {
        foreach (MonoBehaviour script in Find<MonoBehaviour>()) Method(script, name)?.Invoke();
    }

    public static void Key(EventType type, KeyCode key)
    {
        Event.current = new Event { type = type, keyCode = key };
        Send("OnGUI");
        Event.current = new Event { type = EventType.Repaint };
    }

    public static void RunUntil(Func<bool> holds, string claim) => Expect.Eventually(() =>
    {
        Time.unscaledTime += Time.unscaledDeltaTime;
        GUI.StandInDrawn.Clear();
        Send("Update");
        Send("OnGUI");
        return holds();
    }, claim);

    public static void UnloadScene()
    {
        Send("OnDisable");
        GameObject.StandInScene.Clear();
    }
}
